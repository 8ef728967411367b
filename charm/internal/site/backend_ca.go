package site

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// backendCA is the authorities, in PEM, one of which must have signed the backends' certificates.
type backendCA string

func (b *backendCA) parse(node *yaml.Node) error {
	certs, err := pki.ParseCertificates(scalar(node))
	*b = backendCA(pki.EncodeCertificates(certs...))
	return err
}

func (backendCA) scope() scope { return httpRoutes | subPaths }

func (b backendCA) render(d *draft) {
	d.route.BackendCA = string(b)
	if slices.ContainsFunc(d.route.Servers(), func(url string) bool { return !strings.HasPrefix(url, "https:") }) {
		d.note("backend_ca: not every backend is reached over HTTPS")
	}
}

func (b backendCA) String() string { return clientCA{PEM: string(b)}.String() }
