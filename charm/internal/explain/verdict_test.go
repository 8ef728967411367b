package explain

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func judged(t *testing.T, url string, route traefikcfg.Route) Verdict {
	c := traefiktest.Proxy(route)
	verdict, err := new(Report).judge(url, c, c.BaseURL())
	require.NoError(t, err)
	return verdict
}

func TestAProbeLosesThePrefixOfTheAddressThatTakesIt(t *testing.T) {
	shop := traefiktest.Shop()
	shop.Path, shop.StripPrefix = "/shop/new", true
	shop.Former = []state.Address{{Scheme: state.HTTP, Path: "/shop"}, {Scheme: state.HTTP, Host: "old.test", Path: "/"}}
	for url, target := range map[string]string{"/shop/new/cart": "/cart", "/shop/cart": "/cart", "old.test/shop/new/cart": "/shop/new/cart"} {
		verdict := judged(t, url, shop)
		assert.Equal(t, "lab-shop", verdict.Route, url)
		require.NotEmpty(t, verdict.Probes, url)
		assert.Equal(t, target, verdict.Probes[0].Target, url)
	}
}

func TestARouteHasMovedOnlyIfItIsElsewhere(t *testing.T) {
	inPath, onSubdomain := traefiktest.Shop(), traefiktest.Shop()
	onSubdomain.Host, onSubdomain.Path = "lab-shop.gw.test", "/"
	assert.Equal(t, "http://lab-shop.gw.test/", judged(t, "/lab-shop/cart", onSubdomain).MovedTo)
	assert.Equal(t, "http://gw.test/lab-shop", judged(t, "lab-shop.gw.test/cart", inPath).MovedTo)
	assert.Contains(t, judged(t, "gw.test:81/lab-shop", inPath).Reason, "does not listen on port 81")
	assert.Contains(t, judged(t, "lab-shop.gw.test:81/", onSubdomain).Reason, "does not listen on port 81")
}

func TestAURLAsPeoplePasteIt(t *testing.T) {
	shop := traefiktest.Shop()
	shop.Host, shop.Path = "xn--bcher-kva.test", "/"
	for _, url := range []string{"http://Bücher.test/ü?to=http://a.test", "bücher.test:80", "bücher.test./", "<http://bücher.test/>", "“bücher.test”"} {
		assert.Equal(t, "lab-shop", judged(t, url, shop).Route, url)
	}
}
