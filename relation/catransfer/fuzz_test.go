package catransfer

import (
	"crypto/x509"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/ledgertest"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
)

func checkBundle(t *testing.T, b *bundle) {
	assert.IsIncreasing(t, b.Certificates)
	for _, text := range b.Certificates {
		assert.True(t, x509.NewCertPool().AppendCertsFromPEM([]byte(text)), text)
	}
}

func FuzzDecodeV1(f *testing.F) {
	text := testca.New("first").PEM + testca.New("second").PEM
	ledgertest.Fuzz(f, decodeV1, checkBundle, hooks.Bag{"certificates": "[" + strconv.Quote(text) + "]"})
}

func FuzzDecodeV0(f *testing.F) {
	text := testca.New("first").PEM
	ledgertest.Fuzz(f, decodeV0, checkBundle, hooks.Bag{"ca": text}, hooks.Bag{"ca": strconv.Quote(text), "chain": "[" + strconv.Quote(text) + "]"})
}
