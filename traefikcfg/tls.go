package traefikcfg

import (
	"slices"

	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// cipherSuites are those of TLS 1.2 with forward secrecy and no CBC. TLS 1.3 has no others.
var cipherSuites = []string{
	"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
	"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
	"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
}

var usualTLS = tlsOptions{MinVersion: "VersionTLS12", CipherSuites: cipherSuites}

func (b *builder) addTLS() {
	b.TLS.Options = map[string]any{schema.DefaultTLS: usualTLS}
	fallback := schema.Certificate{Chain: b.Placeholder.Chain, Key: b.Placeholder.Key}
	for _, cert := range b.Certificates {
		b.TLS.Certificates = append(b.TLS.Certificates, schema.Certificate{Chain: cert.Chain, Key: cert.Key})
		fallback = b.TLS.Certificates[0]
	}
	if fallback.Chain != "" {
		b.TLS.Stores = map[string]schema.TLSStore{"default": {DefaultCertificate: fallback}}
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
			options[at.clientCA] = schema.OwnPrefix + "client-ca-" + digest.Of(at.clientCA)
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
		for _, host := range hostsOf(r) {
			wanted = append(wanted, options[b.sites[host].clientCA])
		}
		switch wanted = slices.Compact(wanted); {
		case len(wanted) > 1: // a tenant's, which cannot be right for all of its hosts
			delete(b.HTTP.Routers, name)
		case len(wanted) == 1 && wanted[0] != "":
			r.TLS = &schema.RouterTLS{Options: wanted[0]}
		}
	}
}

// hostsOf returns the hosts that a router's rule names.
func hostsOf(r *schema.Router) []string {
	switch {
	case r.Spot != nil:
		return []string{r.Spot.Host}
	case r.Parsed != nil:
		return r.Parsed.Hosts()
	}
	return nil
}
