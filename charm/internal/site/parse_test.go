package site

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

const sample = `lab-shop:
  host: shop.example.test  # its own hostname
  path: /
  allow: [192.0.2.0/24, 198.51.100.7]
  rate_limit: 100
  sticky: true
  health_check: /healthz
  auth: false
lab-db-0:
  allow:
    - 192.0.2.0/24
`

func TestRoutesReadTheSameHoweverTheyAreSaved(t *testing.T) {
	want := Routes{
		"lab-shop": {
			Host: hosts{"shop.example.test"}, Path: "/", Allow: []string{"192.0.2.0/24", "198.51.100.7/32"},
			RateLimit: 100, Sticky: sticky{on}, HealthCheck: healthCheck{Path: "/healthz"}, Auth: auth{off},
		},
		"lab-db-0": {Allow: []string{"192.0.2.0/24"}},
	}
	for name, text := range map[string]string{
		"clean":           sample,
		"CRLF":            strings.ReplaceAll(sample, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + sample,
		"indented":        "\n    " + strings.ReplaceAll(sample, "\n", "  \n    "),
		"tabs":            strings.ReplaceAll(strings.ReplaceAll(sample, "\n    ", "\n\t\t"), "\n  ", "\n\t"),
		"documents":       "---\n" + strings.Replace(sample, "lab-db-0", "---\nlab-db-0", 1) + "...\n",
		"JSON": `{"lab-shop": {"host": "shop.example.test", "path": "/", "allow": ["192.0.2.0/24", "198.51.100.7",], "rate_limit": "100",
			"sticky": "true", "health_check": "/healthz", "auth": false}, "lab-db-0": {"allow": "192.0.2.0/24"},}`,
		"other spellings": `Lab-Shop: {Host: " Shop.Example.Test. ", PATH: '/', Allow: "198.51.100.7, 192.0.2.1/24", rate-limit: 100,
  sticky: Yes, Health Check: healthz, auth: "No"}
lab-db/0: {allow: 192.0.2.0/24}`,
		"anchors": "lab-db-0: &office {allow: [192.0.2.0/24]}\n" +
			strings.Replace(strings.Split(sample, "lab-db-0")[0], "  path", "  <<: *office\n  path", 1),
	} {
		got, err := Parse(text)
		assert.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestABadRoutesOptionNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"lab-shop:\n  path: /\n  alow: []":           `line 3: lab-shop: unknown key "alow"; the nearest is allow`,
		"lab-shop:\n  ratelimit: 1":                  `line 2: lab-shop: unknown key "ratelimit"; the nearest is rate_limit`,
		"lab-shop:\n  allow: [192.0.2.0/33]":         `line 2: lab-shop: allow: expected one or more IP addresses or ranges such as 192.0.2.0/24, got "192.0.2.0/33"`,
		"lab-shop:\n  allow: []":                     `line 2: lab-shop: allow: expected one or more`,
		"lab-shop:\n  host: https://shop.test":       `line 2: lab-shop: host: expected a DNS name`,
		"lab-shop:\n  host:":                         `line 2: lab-shop: host: expected a DNS name`,
		"lab-shop:\n  host: null":                    `line 2: lab-shop: host: expected a DNS name`,
		"lab-shop:\n  path: /a/../b":                 `line 2: lab-shop: path: expected a path`,
		"lab-shop:\n  path: \"/`) || Path(`/\"":      `line 2: lab-shop: path: expected a path`,
		"lab-shop:\n  rate_limit: 1.5":               `line 2: lab-shop: rate_limit: expected a whole number`,
		"lab-shop:\n  auth: maybe":                   `line 2: lab-shop: auth: expected true or false, got "maybe"`,
		"lab-shop:\n  sticky: true\n  Sticky: false": `line 3: lab-shop: sticky is given twice`,
		"lab-shop: {}\nLAB-SHOP: {}":                 `line 2: lab-shop is given twice`,
		"lab-shop:\nhost: shop.test":                 `line 2: host is a setting: indent it`,
		"lab-shop: shop.test":                        `line 1: expected settings for lab-shop`,
		"```yaml\nlab-shop: {}\n```":                 "line 1: remove the ```",
		"- lab-shop":                                 `line 1: expected a map`,
		"lab-shop:\n  path: /\n   host: a":           `line 3: mapping values are not allowed`,
		strings.Repeat("#", maxText+1):               `longer than the limit of 2 MiB`,
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnAllowListThatCannotBeAppliedClosesItsRouteAlone(t *testing.T) {
	const blog = "lab-blog:\n  host: my-blog.test # allow: later\n"
	for _, text := range []string{
		blog + "lab-shop:\n  allow: [nonsense]",
		blog + "lab-shop:\n  alow: [192.0.2.0/24]",
		blog + "  stiky: true\nlab-shop: {allow: [192.0.2.0/24]}",
		blog + "lab-shop:\n  allow: [192.0.2.0/24",
		blog + "lab-shop:\n  allow [192.0.2.0/24]",
		blog + "lab-shop:\nallow: [192.0.2.0/24]",
		`{"lab-blog": {"host": "my-blog.test"}, "lab-shop": {"allow": ["2001:db8::/32"]`,
	} {
		_, err := Parse(text)
		require.Error(t, err, text)
		option := Option{Restricted: Restricted(text)}
		assert.True(t, served(option, "lab-shop").Guard.Closed, text)
		assert.False(t, served(option, "lab-blog").Guard.Closed, text)

		option.Routes = Routes{"lab-shop": {Allow: []string{"198.51.100.0/24"}}}
		assert.False(t, served(option, "lab-shop").Guard.Closed, "the last good list stays")
	}
}

// served returns a plain route as an option leaves it.
func served(option Option, key string) traefikcfg.Route {
	c := traefikcfg.Config{Routes: []traefikcfg.Route{{Name: key, Guard: traefikcfg.Guard{BasicAuth: true}}}}
	option.Apply(&c, []Sender{{Key: key}}, nil, nil)
	return c.Routes[0]
}

func TestAPathsSettingsAreChecked(t *testing.T) {
	for text, want := range map[string]string{
		"paths:\n    /a:\n      alow: any":           `line 4: lab-a: paths: /a: unknown key "alow"; the nearest is allow`,
		"paths: {/a: {auth: false}}":                 "/a: a path cannot lift a guard",
		"paths: {/a: {allow: any}}":                  "/a: a path cannot lift a guard",
		"paths: {/a: {host: a.test}}":                "host is for a whole route",
		"paths: {/a: {paths: {/b: {}}}}":             "paths is for a whole route",
		"paths: {allow: 192.0.2.0/24}":               "allow is a setting: indent it under its path",
		"paths: {/a: {}, a/: {}}":                    "/a is given twice",
		"paths: {/: {}}":                             "/ is the whole route",
		"paths: {/a: {redirect: /a/b}}":              "it leads back there",
		"paths: {/a: {redirect: //else.test}}":       "redirect: expected a path",
		"paths: {/a: {port: 18082}}":                 "Traefik's own API",
		"paths: {/a: {users: 'ann:{SHA}x'}}":         "expected names alone",
		"paths: {/lab-a/admin: {}}":                  "so leave out /lab-a",
		"{path: /shop, paths: {/shop/admin: {}}}":    "so leave out /shop",
		"port: 9090":                                 "port is for a path",
		"{auth: false, users: ann}":                  "auth is false",
		"max_body: lots":                             "expected a size such as 10MiB",
		"cors: https://a.test/app":                   "with no path",
		"request_headers: {host: a.test}":            "set by backend_host",
		"host: '*.a.test'":                           "cannot be published",
		"backends: [http://a.test/a, http://b.test]": "all need the same path",
	} {
		_, err := Parse("lab-a:\n  " + text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAnInvalidOptionFailsTheGuardsOfPaths(t *testing.T) {
	for text, want := range map[string][]string{
		"lab-a: {paths: {/admin: {allow: nonsense}}}": {"lab-a paths"},
		"lab-a: {path: {/admin: {users: ann}}}":       {"lab-a paths"},
		"lab-a: {/admin: {auth: true}}":               {"lab-a paths"},
		"lab-a: {paths: {/auth: {redirect: 7}}}":      nil,
	} {
		assert.Equal(t, want, Restricted(text), text)
	}
}
