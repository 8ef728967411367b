package site

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// cors lists the origins whose pages may call the route. The proxy answers their preflights,
// which carry no credentials, ahead of the guards.
type cors []string

const (
	anyOrigin  = "*"
	maxOrigins = 50
	wantOrigin = "origins such as https://front.example.test, with no path"
)

func (c *cors) parse(node *yaml.Node) error {
	if *c = (cors{}); isNone(node) {
		return nil
	}
	given := items(node, typed.List)
	if len(given) == 0 {
		return expected("one or more "+wantOrigin, scalar(node))
	}
	if len(given) > maxOrigins {
		return fmt.Errorf("more than the limit of %d origins", maxOrigins)
	}
	for _, text := range given {
		if text = typed.Word(text); len(given) == 1 && (text == anyOrigin || text == anyone) {
			*c = cors{anyOrigin}
			return nil
		}
		u, ok := netname.ParseURL(text)
		if !ok || strings.Trim(u.Path, "/")+u.RawQuery != "" {
			return expected(wantOrigin, text)
		}
		// A browser leaves the usual port out.
		*c = append(*c, u.Scheme+"://"+netname.Authority(netname.Host(u.Hostname()), netname.PortOf(u), map[string]int{"http": 80, "https": 443}[u.Scheme]))
	}
	slices.Sort(*c)
	*c = slices.Compact(*c)
	return nil
}

func (cors) scope() scope { return httpRoutes | tenants | defaults | subPaths }

func (c cors) render(d *draft) {
	if len(c) == 0 {
		d.drop("cors")
		return
	}
	d.before(d.name("cors", d.option.Routes[d.Key].CORS != nil), "headers", map[string]any{
		"accessControlAllowOriginList": c, "accessControlAllowCredentials": c[0] != anyOrigin, "addVaryHeader": true, "accessControlMaxAge": 600,
		"accessControlAllowMethods": []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"},
		// A browser takes the star for any header, except in a request with credentials.
		"accessControlAllowHeaders": []string{"*", "Authorization", "Content-Type", "If-Match", "If-None-Match", "X-CSRF-Token", "X-Requested-With"},
	})
}

func (c cors) String() string {
	if len(c) == 0 {
		return none
	}
	return strings.Join(c, ", ")
}
