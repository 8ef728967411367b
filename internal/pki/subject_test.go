package pki_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/pki"
)

func TestASubjectAsPeopleTypeIt(t *testing.T) {
	for _, text := range []string{`O="A, B", C=DE`, " c = de ,o=A\\, B,\r\n", "/C=DE/O=A, B/", "C=DE\r\nO = \"A, B\""} {
		name, err := pki.ParseSubject(text)
		require.NoError(t, err, text)
		assert.Equal(t, `O=A\, B,C=DE`, name.String(), text)
	}
	for text, want := range map[string]string{
		"O=A, B": `goes in quotes), got "B"`, "C=Germany": "two letters", "CN=x": "its own host", "X=1": `got "X"`,
		"O=": "from 1 to 64", "O=a, O=b": "O is given twice", `O="a`: "not closed", "E=nobody": "ops@example.com",
	} {
		_, err := pki.ParseSubject(text)
		assert.ErrorContains(t, err, want, text)
	}
}
