package traefikapi_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
)

// series returns the lines of Traefik's histogram for requests that each took so many seconds.
func series(service, protocol string, status, requests int, seconds float64) (text string) {
	const name = "traefik_service_request_duration_seconds_"
	labels := fmt.Sprintf(`code="%d",method="GET",protocol="%s",service="%s@file"`, status, protocol, service)
	for _, bound := range []float64{0.1, 0.3, 1.2, 5} {
		within := requests
		if seconds > bound {
			within = 0
		}
		text += fmt.Sprintf("%sbucket{%s,le=\"%v\"} %d\n", name, labels, bound, within)
	}
	return text + fmt.Sprintf("%[1]sbucket{%[2]s,le=\"+Inf\"} %[3]d\n%[1]ssum{%[2]s} %[4]v\n%[1]scount{%[2]s} %[3]d\n", name, labels, requests, seconds*float64(requests))
}

const started = "# HELP process_start_time_seconds Start time.\nprocess_start_time_seconds 1.7e+09\n"

func TestTrafficIsReadFromTraefiksMetrics(t *testing.T) {
	traffic := traefikapi.ParseTraffic(started + "\n" +
		series("shop", "http", 200, 90, 0.01) + series("shop", "http", 502, 8, 0.2) + series("shop", "http", 500, 2, 7.5) +
		series("shop", "websocket", 0, 4, 600) + series("shop", "grpc", 5, 50, 1) + series("slow", "http", 200, 1, 9))
	assert.Equal(t, time.Unix(1.7e9, 0).UTC(), traffic.Since)
	shop := traffic.Services["shop"]
	failed, commonest := shop.Errors()
	assert.Equal(t, []any{104, 10, "502", 0.3}, []any{shop.Requests(), failed, commonest, shop.Bound(95)})
	assert.InDelta(t, 0.175, shop.Mean(), 1e-9)
	assert.Zero(t, traffic.Services["slow"].Bound(95))
}

func TestRecentTrafficLeavesOutWhatCameBefore(t *testing.T) {
	at := time.Unix(1.8e9, 0)
	earlier := traefikapi.ParseTraffic(started +
		series("shop", "http", 200, 1000, 0.01) + series("quiet", "http", 500, 3, 1) + series("readded", "http", 200, 9, 1))
	now := series("shop", "http", 200, 1000, 0.01) + series("shop", "http", 502, 5, 1) +
		series("quiet", "http", 500, 3, 1) + series("readded", "http", 200, 2, 1)

	recent := traefikapi.ParseTraffic(started+now).After(earlier, at)
	assert.Equal(t, at, recent.Since)
	assert.Equal(t, 5, recent.Services["shop"].Requests())
	assert.InDelta(t, 1, recent.Services["shop"].Mean(), 1e-9)
	assert.NotContains(t, recent.Services, "quiet")
	assert.Equal(t, 2, recent.Services["readded"].Requests())

	handedOver := traefikapi.ParseTraffic("process_start_time_seconds 1.75e+09\n" + now)
	assert.Equal(t, handedOver, handedOver.After(earlier, at))
}
