package traefikcfg_test

import (
	"crypto/tls"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Left to itself, Traefik draws lots after each reload, and the less likely certificate wins one
// draw in eight. Each name has its own draw, so a few reloads of many names show it.
func TestTraefikServesTheMostSpecificCertificate(t *testing.T) {
	onBothTraefiks(t, func(r *running) {
		ca := testca.New("root")
		r.trust.RootCAs.AppendCertsFromPEM([]byte(ca.PEM))
		var sites []string
		for i := range 16 {
			sites = append(sites, fmt.Sprintf("site%d.test", i))
		}
		wide := append([]string{"wide.test"}, sites...)
		for name, c := range map[string]struct {
			own    [][]string
			tenant []string
			// want has the index of the certificate for the sites, for wide.test and for gw.test.
			want [3]int
		}{
			"within the default":    {own: [][]string{append([]string{"gw.test"}, wide...), sites}, want: [3]int{1, 0, 0}},
			"within another":        {own: [][]string{{"gw.test"}, wide, sites}, want: [3]int{2, 1, 0}},
			"beside a wildcard":     {own: [][]string{append([]string{"*.test"}, sites...), sites}, want: [3]int{1, 0, 0}},
			"a tenant's":            {own: [][]string{append([]string{"gw.test"}, wide...)}, tenant: sites, want: [3]int{1, 0, 0}},
			"the default must stay": {own: [][]string{{"gw.test", "192.0.2.1"}, wide, sites}, want: [3]int{1, 1, 0}},
		} {
			r.Certificates, r.Tenants = certificates(ca, c.own...), nil
			all := r.Certificates
			if c.tenant != nil {
				all = append(all, certificates(ca, c.tenant)...)
				last := all[len(all)-1]
				traefiktest.Hosting(&r.Config, traefiktest.Tenant(r.T, fmt.Sprintf(
					"http: {routers: {r: {service: s, rule: \"Host('site0.test')\"}}}\ntls: {certificates: [{certFile: %q, keyFile: %q}]}", last.Chain, last.Key), ""))
			}
			for reload := range 4 {
				shop := traefiktest.Shop()
				shop.Port += reload
				r.serve(shop)
				for i, hosts := range [][]string{sites, {"wide.test"}, {"gw.test"}} {
					for _, host := range hosts {
						chain := r.presented(host)
						got := slices.IndexFunc(all, func(cert traefikcfg.Certificate) bool { return cert.Chain == chain })
						assert.Equal(r, c.want[i], got, "%s: %s", name, host)
					}
				}
			}
		}
	})
}

// presented returns the certificate that a client verifies for a host, in PEM.
func (r *running) presented(host string) string {
	r.Helper()
	conn, err := tls.Dial("tcp", r.IP+":8443", &tls.Config{RootCAs: r.trust.RootCAs, ServerName: host})
	require.NoError(r, err)
	defer conn.Close()
	return pki.EncodeCertificates(conn.ConnectionState().PeerCertificates[0])
}
