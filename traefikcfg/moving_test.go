package traefikcfg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestASecondPortServesEveryRouteAndIsInNoURL(t *testing.T) {
	c := traefiktest.Secured(traefiktest.Proxy(traefiktest.Shop()))
	c.AlsoHTTPPort, c.AlsoHTTPSPort = 8080, 8443

	routers := traefiktest.Load(t, c).HTTP.Routers
	assert.Equal(t, []string{"web", "holdfast-tcp-8080"}, routers["holdfast-redirect"].EntryPoints)
	assert.Equal(t, []string{"websecure", "holdfast-tcp-8443"}, routers["juju-lab-shop-router-tls"].EntryPoints)
	static, err := c.Static()
	require.NoError(t, err)
	assert.Contains(t, string(static), ":8443")
	assert.Contains(t, c.Ports(), traefikcfg.Port{Name: "holdfast-tcp-8080", Number: 8080})
	assert.Equal(t, "https://gw.test", c.BaseURL())
}
