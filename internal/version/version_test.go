package version_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/internal/version"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"3.7.1": "3.7.1 true", "v3.10.0-rc.1": "3.10.0 true", "3.6.11.1": "3.6.11 true",
		"4.1-beta1": "4.1.0 false", "dev": "0.0.0 false", "": "0.0.0 false",
	} {
		number, whole := version.Parse(text)
		assert.Equal(t, want, fmt.Sprint(number, whole), text)
	}
}

func TestBeforeComparesNumbersFromTheLeft(t *testing.T) {
	for text, want := range map[string]bool{"2.11.57": true, "3.6.24": true, "3.7.9": true, "3.7.13": false, "3.10.0": false, "4.0.0": false} {
		number, _ := version.Parse(text)
		assert.Equal(t, want, number.Before(3, 7, 13), text)
	}
}
