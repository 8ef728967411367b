package site

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRoutesAsPeoplePasteThem(t *testing.T) {
	const policy = "lab-shop: {headers: {Content-Security-Policy: \"default-src 'self'; img-src *\"}}"
	const header = "lab-shop:\n  headers:\n    Content-Security-Policy: "
	for pasted, clean := range map[string]string{
		header + ">\n      default-src 'self';\n      img-src *\n":              policy,
		header + ">+\r\n      default-src 'self';\r\n\r\n        img-src *\n\n": policy,
		header + "|\n      default-src 'self';\n      img-src *\n":              policy,
		"lab-shop: {host: Bücher.test., redirect_from: [www.bücher.test], backends: ['http://Lager.Bücher.test:81']}": "lab-shop: " +
			"{host: xn--bcher-kva.test, redirect_from: www.xn--bcher-kva.test, backends: 'http://lager.xn--bcher-kva.test:81'}",
		"lab-shop:\n  host: |\n    a.test\n    b.test; c.test": "lab-shop: {host: [a.test, b.test, c.test]}",
		"\u200blab-shop: {path: /\u200b}":                      "lab-shop: {path: /}",
		"routes:\n  lab-shop: {path: /}":                       "lab-shop: {path: /}",
		"  routes: |\r\n    lab-shop: {path: /}":               "lab-shop: {path: /}",
		"routes:\n  path: /":                                   "routes: {path: /}",
	} {
		want, err := Parse(clean)
		assert.NoError(t, err, clean)
		got, err := Parse(pasted)
		assert.NoError(t, err, pasted)
		assert.Equal(t, want, got, pasted)
	}
}

func TestCurlyQuotesAreNamed(t *testing.T) {
	for _, text := range []string{
		"“*”: {compress: true}", "lab-shop: {host: “shop.test”}", "lab-shop: {“host”: shop.test}",
		"lab-shop: {headers: {X-Frame-Options: “DENY”}}", "lab-shop: {headers: {Content-Security-Policy: default-src ‘self’}}",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, "curly quotes", text)
	}
}

func TestAGuardInAPasteThatIsRefusedStillClosesItsRoute(t *testing.T) {
	for _, text := range []string{"routes: |\n  lab-shop: {allow: nonsense}", "“lab-shop”: {“allow”: 192.0.2.0/24}", "“*”:\n  allow: 192.0.2.0/24"} {
		assert.True(t, served(Option{Restricted: Restricted(text)}, "lab-shop").Guard.Closed, text)
	}
}
