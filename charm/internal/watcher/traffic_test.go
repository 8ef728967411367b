package watcher

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
)

func TestTrafficIsThatOfTheLastFewMinutes(t *testing.T) {
	var served atomic.Int32
	traefik := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "process_start_time_seconds 1000")
		fmt.Fprintln(w, `traefik_service_request_duration_seconds_count{code="200",protocol="http",service="shop@file"}`, served.Load())
	}))
	defer traefik.Close()
	h := &history{metricsURL: traefik.URL}
	var counted []int
	for minute := range 7 {
		served.Add(10)
		h.record(time.Unix(2000+60*int64(minute), 0))
		answer := httptest.NewRecorder()
		h.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, trafficPath, nil))
		var traffic traefikapi.Traffic
		require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &traffic))
		counted = append(counted, traffic.Services["shop"].Requests())
	}
	assert.Equal(t, []int{10, 20, 30, 40, 40, 40, 40}, counted)
}
