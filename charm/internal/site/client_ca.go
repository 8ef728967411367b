package site

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// clientCA is the authorities, one of which must have signed a client's certificate.
type clientCA struct {
	PEM string `json:"pem,omitempty"`
	// As is the key of an earlier route with the same PEM, which is stored only once.
	As string `json:"as,omitempty"`
}

// parse leaves the text to check, which reads each authority only once.
func (c *clientCA) parse(node *yaml.Node) error {
	if c.PEM = scalar(node); c.PEM == "" {
		return expected("certificates in PEM", "")
	}
	return nil
}

func (c *clientCA) check(key string, option *checking) error {
	own := option.routes[key]
	if len(own.Host) == 0 || slices.ContainsFunc(own.Host, netname.IsIP) {
		return errors.New("the route needs a host of its own, and a name, not an address")
	}
	if slices.ContainsFunc(own.Host, netname.IsWildcard) {
		return errors.New("Traefik cannot ask for one on a wildcard host") //nolint:staticcheck // It is a name.
	}
	if typedAs := c.PEM; option.authorities[typedAs] == "" {
		certs, err := pki.ParseCertificates(typedAs)
		if err != nil {
			return err
		}
		if c.PEM = pki.EncodeCertificates(certs...); option.authorities[c.PEM] == "" {
			option.authorities[c.PEM] = key
		}
		option.authorities[typedAs] = option.authorities[c.PEM]
	}
	if first := option.authorities[c.PEM]; first != key {
		*c = clientCA{As: first}
	}
	for _, host := range own.Host {
		if first := option.first(host, key); first != key && option.routes[first].ClientCA.pem(option.routes) != c.pem(option.routes) {
			return fmt.Errorf("%s is a host of %s too, so both need the same", host, first)
		}
	}
	return nil
}

func (c clientCA) pem(routes Routes) string { return c.PEM + routes[c.As].ClientCA.PEM }

func (clientCA) scope() scope { return httpRoutes }

func (c *clientCA) render(d *draft) {
	*c = clientCA{PEM: c.pem(d.option.Routes)}
	switch d.guard.ClientCA = c.PEM; {
	case d.config.External:
		d.guard.ClientCA = "" // Its hosts answer 403 in the clear, as they would over TLS.
		d.close("client_ca needs TLS to end here, and the option tls is external")
	case len(d.config.Certificates) == 0:
		d.close("client_ca needs TLS, which is off")
	case d.route.Host == "" || d.route.Host == d.config.Host:
		d.close("client_ca needs a host of the route's own")
	case d.option.SkipsClientCA:
		d.close("in this version of Traefik, a client that splits its TLS hello is not asked for a certificate")
	}
}

func (c clientCA) String() string {
	certs, _ := pki.ParseCertificates(c.PEM) // check has read them
	subjects := make([]string, len(certs))
	for i, cert := range certs {
		subjects[i] = cert.Subject.String()
	}
	return strings.Join(subjects, "; ")
}

func (c clientCA) guards() bool { return c != clientCA{} }

func (clientCA) meantBy(key, _ string) bool {
	return typed.Distance(key, "client_ca") <= 2 || strings.HasPrefix(key, "client_c") || strings.Contains(key, "mtls")
}

func (clientCA) fail(d *draft) { d.close("its client_ca in routes cannot be applied") }
