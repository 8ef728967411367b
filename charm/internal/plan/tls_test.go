package plan

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/internal/pki"
)

func TestAStatusGivesTwoCausesOfRefusalAndNamesTheRest(t *testing.T) {
	refusals := map[string]string{"a.test": "no", "c.test": "never", "d.test": "no", "e.test": "later", "f.test": "not now", "unasked.test": "no"}
	assert.Equal(t, []string{
		"cannot get a certificate for a.test, d.test: no",
		"cannot get a certificate for c.test: never",
		"cannot get a certificate for e.test, f.test: explain says why",
	}, refusalMessages([]string{"a.test", "b.test", "c.test", "d.test", "e.test", "f.test"}, refusals))
}

func TestNamesPastTheLimitAreLeftOutAndThoseWithACertificateAreNot(t *testing.T) {
	order := func(sites int) *CertificateOrder {
		o := &CertificateOrder{Requests: []CertificateRequest{{Names: []string{"gw.test"}}}}
		for i := range sites {
			o.Requests = append(o.Requests, CertificateRequest{Names: []string{strconv.Itoa(i) + ".test"}})
		}
		o.limit(coverage{"300.test": true})
		return o
	}
	assert.Empty(t, order(pki.MaxNames-1).excess)
	full := order(pki.MaxNames + 1)
	assert.Equal(t, []string{"298.test", "299.test"}, full.excess)
	assert.Len(t, full.names(), pki.MaxNames)
}

func TestACertificateEndsSoonInTheLastQuarterOfItsLifeAndAtMost30Days(t *testing.T) {
	const day = 24 * time.Hour
	var start time.Time
	for life, warning := range map[time.Duration]time.Duration{8 * day: 2 * day, 400 * day: 30 * day} {
		cert := Certificate{NotBefore: start, NotAfter: start.Add(life)}
		assert.False(t, cert.endsSoon(cert.NotAfter.Add(-warning)))
		assert.True(t, cert.endsSoon(cert.NotAfter.Add(time.Second-warning)))
	}
}
