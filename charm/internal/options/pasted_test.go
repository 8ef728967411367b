package options

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnHtpasswdFileAsPeoplePasteIt(t *testing.T) {
	other := "me:$2y$05$" + strings.Repeat("a", 53)
	for name, text := range map[string]string{
		"comments":           "# Staff, by team\r\n" + sha1User + "\r\n  #gone:" + other[3:] + "," + other + "x\r\n" + other,
		"comments at an end": sha1User + " # Ann, not old" + other + "\n" + other + "\t#",
		"a third field":      sha1User + ":Smith, Ann: since 2020\n" + other + ":",
		"on one line":        sha1User + ":Ann," + other + ":Bob",
		"indented":           "\ufeff\t" + sha1User + "\u200b\n\u00a0 " + other,
		"quoted":             `"` + sha1User + `", '` + other + `'`,
	} {
		users, problem := parseUsers(text)
		assert.Nil(t, problem, name)
		assert.Equal(t, []string{sha1User, other}, users, name)
	}
}

func TestAnnotationsAsPeoplePasteThem(t *testing.T) {
	want := map[string]string{"example.com/internal": "true", "ports": "443"}
	for name, text := range map[string]string{
		"indented":               "\n    example.com/internal: \"true\"\r\n    ports: 443\r\n",
		"by tabs":                "\ufeff\texample.com/internal: true\n\tports:\t443",
		"from the first letter":  "example.com/internal: true\n    # why\n    ports: 443",
		"under their heading":    "  annotations:\n    example.com/internal: true\n    ports: 443",
		"beside their heading":   "annotations:\nexample.com/internal: true\nports: 443",
		"in a manifest":          "---\napiVersion: v1\nkind: Service\nmetadata:\n  name: lb\n  annotations:\n    example.com/internal: true\n    ports: 443\n---\n",
		"in a chart's values":    "service:\n  annotations: {example.com/internal: true, ports: 443}",
		"in JSON":                `{"metadata": {"annotations": {"example.com/internal": "true", "ports": "443"}}}`,
		"as kubectl describes":   "Annotations:  example.com/internal: true\n              ports: 443",
		"folded":                 "example.com/internal: >\n  true\nports: 443",
		"pairs, among comments":  "# Note: a=b, for now\nexample.com/internal=true\n  # c=d\nports=443",
		"pairs, under a heading": "annotations:\n  example.com/internal=true\n  ports=443",
	} {
		got, problem := parseAnnotations(text)
		assert.Nil(t, problem, name)
		assert.Equal(t, want, got, name)
	}
}

func TestAHostnameAsPeoplePasteIt(t *testing.T) {
	for text, want := range map[string]string{
		"Bücher.example.test.":     "xn--bcher-kva.example.test",
		"bu\u0308cher.test":        "xn--bcher-kva.test",
		"straße.test":              "xn--strae-oqa.test",
		"例え。test":                  "xn--r8jz45g.test",
		"\ufeff gw.test\u200b\r\n": "gw.test",
	} {
		s, _ := judged(func(r *Raw) { r.ExternalHostname, r.RoutingMode = text, "\ufeffsubdomain\r\n" })
		assert.Empty(t, s.Problems, text)
		assert.Equal(t, want, s.Good.Routing.Hostname)
	}
}

func TestAPasteThatCannotBeTakenIsToldWhy(t *testing.T) {
	for _, c := range []struct {
		raw  Raw
		want string
	}{
		{Raw{BasicAuthUser: "# " + sha1User}, "holds no user"},
		{Raw{BasicAuthUser: "“" + sha1User + "”"}, "user 1 is in curly quotes"},
		{Raw{BasicAuthUser: sha1User + ":Ann\nme:hunter2:Bob"}, "user 2 is not name:hash"},
		{Raw{Annotations: "a: “true”"}, `the value of "a" is in curly quotes`},
		{Raw{Annotations: "a=“b,c”"}, "curly quotes"},
		{Raw{Annotations: "annotations:\n  a: b\nexample.com/internal: true"}, `line 3: "example.com/internal" is not under annotations`},
		{Raw{Annotations: "metadata:\n  annotations: {a: b}\nspec: {}"}, `line 3: "spec" is not under annotations`},
		{Raw{Annotations: "a: b\n---\nc: d"}, "line 3: expected one YAML document"},
		{Raw{Annotations: "a: [b, c]"}, `line 1: the value of "a" is a map or a list`},
		{Raw{Annotations: "```\na=b\n```"}, "remove the ```"},
		{Raw{ExternalHostname: "‘gw.test’"}, "curly quotes"},
		{Raw{ExternalHostname: "bü cher.test"}, "expected a DNS name"},
		{Raw{ExternalHostname: "b\xfccher.test"}, "expected a DNS name"},
		{Raw{ExternalHostname: "my–gw.test"}, "expected a DNS name"},
		{Raw{TrustedProxies: "[“192.0.2.1”]"}, "curly quotes"},
	} {
		s, _ := judged(func(r *Raw) {
			r.BasicAuthUser, r.Annotations, r.ExternalHostname, r.TrustedProxies = c.raw.BasicAuthUser, c.raw.Annotations, c.raw.ExternalHostname, c.raw.TrustedProxies
		})
		if assert.Len(t, s.Problems, 1, c.want) {
			assert.Contains(t, s.Problems[0].Cause, c.want)
		}
	}
}
