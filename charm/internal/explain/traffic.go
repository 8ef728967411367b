package explain

import (
	"fmt"
	"strconv"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// Traffic is how a route's backends have fared on this unit since [Report.TrafficSince].
// A request that was tried on several backends counts for each.
type Traffic struct {
	Requests int `json:"requests"`
	// Errors is how many got a 5xx, and CommonestError is the status of most of those.
	Errors         int    `json:"errors"`
	CommonestError string `json:"commonest-error,omitempty"`
	// MeanSeconds and P95Seconds leave out streams. The second is a bound of Traefik's
	// histogram, and is zero above the highest.
	MeanSeconds float64 `json:"mean-seconds,omitempty"`
	P95Seconds  float64 `json:"p95-seconds,omitempty"`
}

// AddTraffic gives each route that has had requests its figures.
func (r *Report) AddTraffic(recent traefikapi.Traffic) {
	tallies := map[string]traefikapi.Tally{}
	for service, tally := range recent.Services {
		service = traefikcfg.CountedUnder(service)
		tallies[service] = tallies[service].Plus(tally)
	}
	add := func(routes []Route) {
		for i := range routes {
			var sum traefikapi.Tally
			for _, service := range routes[i].Services {
				sum = sum.Plus(tallies[service])
			}
			if sum.Requests() > 0 {
				failed, commonest := sum.Errors()
				routes[i].Traffic = &Traffic{sum.Requests(), failed, commonest, sum.Mean(), sum.Bound(95)}
			}
		}
	}
	for _, rel := range r.Relations {
		add(rel.Routes)
	}
	add(r.Sites)
	r.TrafficSince = recent.Since
}

func (t *Traffic) row(route string) []string {
	share, mean, bound := "0%", "-", "-"
	if t.Errors > 0 {
		share = fmt.Sprintf("%.3g%% (mostly %s)", 100*float64(t.Errors)/float64(t.Requests), t.CommonestError)
	}
	if t.MeanSeconds > 0 {
		mean = fmt.Sprintf("%.1f ms", t.MeanSeconds*1e3)
	}
	if t.P95Seconds > 0 {
		bound = time.Duration(t.P95Seconds * float64(time.Second)).Round(time.Millisecond).String()
	}
	return []string{route, strconv.Itoa(t.Requests), share, mean, bound}
}
