package cos

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/relation/state"
)

const maxURL = 2048

// CheckURL returns the fault of a field, unless text is an HTTP or HTTPS URL
// that is safe to put in a workload's configuration and to append a path to.
func CheckURL(field, text string) error {
	if strings.Contains(text, "@") {
		// Not quoted: a password must reach neither unit state nor the status.
		return state.Faultf(field, "expected a URL with no user or password")
	}
	if !validURL(text) {
		return state.Expected(field, "an http or https URL with no query", text)
	}
	return nil
}

func validURL(text string) bool {
	if len(text) > maxURL || strings.ContainsFunc(text, unsafeInURL) {
		return false
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return false
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	return u.Port() == "" || err == nil && port > 0
}

func unsafeInURL(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune("-._~:/[]%+=,", r)
}
