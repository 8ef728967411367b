package typed

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDistance(t *testing.T) {
	for pair, want := range map[[2]string]int{{"host", "host"}: 0, {"hots", "host"}: 1, {"hots", "hsts"}: 1, {"", "path"}: 4, {"sitting", "kitten"}: 3} {
		assert.Equal(t, want, Distance(pair[0], pair[1]), pair)
	}
	assert.Equal(t, "host", Nearest("hots", []string{"path", "host", "hsts"}))
}

func TestOnlyWhatIsNearIsSuggested(t *testing.T) {
	names := []string{"host", "path", "rate_limit", "routes", "routing_mode", "lab-shop", "lab-db"}
	for text, want := range map[string]string{
		"hots": "host", "hostname": "host", "ratelimt": "rate_limit", "routing": "routing_mode", "shop": "lab-shop", "lab-shpo": "lab-shop",
	} {
		assert.Equal(t, "; the nearest is "+want, Suggest(text, names), text)
	}
	for _, text := range []string{"cors", "port", "lab-blog", "lab-ca", "h", ""} {
		assert.Empty(t, Suggest(text, names), text)
	}
	assert.Empty(t, Suggest("host", nil))
}
