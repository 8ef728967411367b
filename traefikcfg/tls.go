package traefikcfg

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/digest"
)

// cipherSuites are those of TLS 1.2 with forward secrecy and no CBC. TLS 1.3 has no others.
var cipherSuites = []string{
	"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
	"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
	"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
}

var usualTLS = tlsOptions{MinVersion: "VersionTLS12", CipherSuites: cipherSuites}

func (b *builder) addTLS() {
	b.TLS.Options = map[string]any{defaultTLS: usualTLS}
	fallback := certificate{Chain: b.Placeholder.Chain, Key: b.Placeholder.Key}
	for _, cert := range b.Certificates {
		b.TLS.Certificates = append(b.TLS.Certificates, certificate{Chain: cert.Chain, Key: cert.Key})
		fallback = b.TLS.Certificates[0]
	}
	if fallback.Chain != "" {
		b.TLS.Stores = map[string]tlsStore{"default": {DefaultCertificate: fallback}}
	}
}

// demandClientCertificates has every router that names a site with a client CA
// ask for the same, since Traefik drops a host's TLS options when two routers
// disagree on them. It then refuses a request for that host on a connection that
// was opened under a name with other options.
func (b *builder) demandClientCertificates() {
	options := map[string]string{} // by CA
	for _, at := range b.sites {
		if at.clientCA != "" && options[at.clientCA] == "" {
			demanding := usualTLS
			demanding.ClientAuth = &clientAuth{CAs: []string{at.clientCA}, Type: "RequireAndVerifyClientCert"}
			options[at.clientCA] = ownPrefix + "client-ca-" + digest.Of(at.clientCA)
			b.TLS.Options[options[at.clientCA]] = demanding
		}
	}
	if len(options) == 0 {
		return
	}
	for name, r := range b.HTTP.Routers {
		if r.TLS == nil {
			continue
		}
		var wanted []string
		for _, host := range r.hosts() {
			wanted = append(wanted, options[b.sites[host].clientCA])
		}
		switch wanted = slices.Compact(wanted); {
		case len(wanted) > 1: // a tenant's, which cannot be right for all of its hosts
			delete(b.HTTP.Routers, name)
		case len(wanted) == 1 && wanted[0] != "":
			r.TLS = &routerTLS{Options: wanted[0]}
		}
	}
}

// hosts returns those that a router's rule names.
func (r *router) hosts() []string {
	switch {
	case r.spot != nil:
		return []string{r.spot.host}
	case r.rule != nil:
		return r.rule.hosts()
	}
	return nil
}
