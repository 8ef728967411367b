package site

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAListOrAMapIsCalledThat(t *testing.T) {
	for settings, want := range map[string]string{
		"path: [/a, /b]":                             "path: expected a path such as /shop, of letters, digits and - _ . ~, got a list",
		"path: {/a: b}":                              "got a map",
		"path: []":                                   "got an empty list",
		"path: ''":                                   `got ""`,
		"host: [[a.test]]":                           "got a list with a list in it",
		"backends: [{url: a}]":                       "got a list with a map in it",
		"allow: {office: 192.0.2.0/24}":              "got a map",
		"headers: [X-A]":                             "got a list",
		"headers: {'': a}":                           `got ""`,
		"client_ca: [a]":                             "got a list",
		"sticky: [true]":                             "got a list",
		"rate_limit: {average: 1}":                   "got a map",
		"timeout: [1s]":                              "got a list",
		"split: {lab-b: [1]}":                        "lab-b: expected a whole percentage from 0 to 100, got a list",
		"health_check: {path: [/a]}":                 "path: expected a path such as /healthz, got a list",
		"health_check: {path: /, interval: {s: 10}}": "got a map",
	} {
		_, err := Parse("lab-a: {" + settings + "}")
		assert.ErrorContains(t, err, want, settings)
	}
}

func TestNoSettingQuotesAListOrAMapAsEmptyText(t *testing.T) {
	for _, key := range keys {
		for _, value := range []string{"[]", "[[a]]", "{a: [b]}"} {
			for _, text := range []string{"lab-a: {" + key + ": " + value + "}", "lab-a: {paths: {/a: {" + key + ": " + value + "}}}"} {
				_, err := Parse(text)
				assert.NotContains(t, fmt.Sprint(err), `got ""`, text)
			}
		}
	}
}

func TestAnUnknownKeyGetsOnlyASuggestionThatIsNear(t *testing.T) {
	for settings, want := range map[string]string{
		"colour: red":                 `line 1: lab-a: unknown key "colour"`,
		"hostname: a.test":            `line 1: lab-a: unknown key "hostname"; the nearest is host`,
		"health_check: {method: GET}": `line 1: lab-a: health_check: unknown key "method"`,
	} {
		_, err := Parse("lab-a: {" + settings + "}")
		assert.EqualError(t, err, want)
	}
}
