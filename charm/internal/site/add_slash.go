package site

import (
	"regexp"
	"strings"
)

// addSlash redirects a route's bare path to the same with a slash after it, which
// a page with relative links needs.
type addSlash struct{ toggle }

func (addSlash) scope() scope { return httpRoutes | defaults }

func (a addSlash) render(d *draft) {
	if a.toggle == off {
		return
	}
	_, address, _ := strings.Cut(d.url(d.route), "://")
	host, path, _ := strings.Cut(address, "/")
	if path == "" {
		return // the root has its slash
	}
	var upstream string
	if host == anyHost {
		upstream = strings.ReplaceAll(d.config.UpstreamPrefix, "$", "$$")
	}
	// The location is relative, so that it is right behind any proxy. It is not
	// permanent, or browsers would remember it after the setting has gone.
	d.before("slash-"+d.Key, "redirectRegex", struct {
		Regex       string `json:"regex"`
		Replacement string `json:"replacement"`
	}{`^[a-z]+://[^/]*/` + regexp.QuoteMeta(path) + `(\?.*)?$`, upstream + "/" + path + "/${1}"})
}
