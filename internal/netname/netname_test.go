package netname_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/internal/netname"
)

func TestHosts(t *testing.T) {
	for text, want := range map[string]struct{ dns, host bool }{
		"shop-0.shop-endpoints.lab.svc.cluster.local": {true, true},
		"3com.test":                      {true, true},
		"shop.test.":                     {false, true},
		"_sip.shop_0":                    {false, true},
		"192.0.2.1":                      {false, true},
		"2001:db8::1":                    {false, true},
		"192.0.2.300":                    {},
		"fe80::1%eth0":                   {},
		"":                               {},
		"a..b":                           {},
		"-a.test":                        {},
		"a:80":                           {},
		"a`b":                            {},
		"bücher.test":                    {},
		strings.Repeat("a", 64):          {},
		strings.Repeat("a.", 127) + "ab": {},
	} {
		assert.Equal(t, want.dns, netname.IsDNS(text), "IsDNS(%q)", text)
		assert.Equal(t, want.host, netname.IsHost(text), "IsHost(%q)", text)
	}
}

func TestHostGivesEachSpellingOneForm(t *testing.T) {
	assert.Equal(t, "shop.test", netname.Host(" Shop.TEST\r\n"))
	assert.Equal(t, "2001:db8::1", netname.Host("[2001:DB8:0::1]"))
}

func TestAuthority(t *testing.T) {
	assert.Equal(t, "shop.test", netname.Authority("shop.test", 80, 80))
	assert.Equal(t, "[2001:db8::1]:8080", netname.Authority("2001:db8::1", 8080, 80))
}

func TestURLsAndPaths(t *testing.T) {
	for text, want := range map[string]bool{
		"http://shop.test": true, "https://[2001:db8::1]:8443/a?b=c": true,
		"shop.test": false, "ftp://shop.test": false, "http://": false, "http://me:pw@shop.test": false,
		"http://shop.test:0": false, "http://shop.test:70000": false, "http://shop.test/{{x}}": false, "http://a.192.0.2.1/": false,
	} {
		_, ok := netname.ParseURL(text)
		assert.Equal(t, want, ok, text)
	}
	for text, want := range map[string]bool{"/healthz?full=1": true, "/": true, "": false, "*": false, "//other": false, "/a b": false, "/%zz": false} {
		assert.Equal(t, want, netname.IsRequestURI(text), text)
	}
}
