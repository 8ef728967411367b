package plan

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// An UpstreamRequest has another proxy send its requests for our prefix to our address.
type UpstreamRequest struct {
	Host, IP string
	Port     int
	Secure   bool
}

// upstreamPrefix returns the path that the proxy in front takes off our requests.
func upstreamPrefix(upstream string) string {
	u, err := url.Parse(upstream)
	if err != nil {
		return ""
	}
	return u.EscapedPath()
}

// CheckUpstream refuses a URL that is built on one of ours. Two proxies that are
// each other's upstream would otherwise lengthen their URLs for ever.
//
// It is asked while the relations are read, and goes by the facts that there are then.
func (f *Facts) CheckUpstream(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.RawQuery != "" || u.ForceQuery {
		return errors.New("expected a URL with no query")
	}
	q := &inquiry{Facts: f}
	t := judge(q, &Accepted{}).terms(q)
	ours := slices.Contains([]string{t.host(), t.Balancer.Address, t.Balancer.IP}, netname.Host(u.Hostname())) &&
		slices.ContainsFunc(t.config.Ports(), func(p traefikcfg.Port) bool { return p.Number == netname.PortOf(u) })
	segments := strings.Split(u.Path, "/")
	prefix := f.Unit.Model + "-" + f.Unit.App()
	first := slices.Index(segments, prefix)
	if ours || first >= 0 && slices.Contains(segments[first+1:], prefix) {
		return errors.New("it leads back to this proxy, which would be a loop: remove this relation")
	}
	return nil
}
