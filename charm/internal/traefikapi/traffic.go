package traefikapi

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// MetricsPath is where Traefik's diagnostics port has its metrics.
const MetricsPath = "/metrics"

// Traffic is what the HTTP services have been asked since some moment.
type Traffic struct {
	Since time.Time `json:"since"`
	// Services are by name, without the provider. One with no requests is left out.
	Services map[string]Tally `json:"services"`
}

// A Tally counts requests. Traefik counts each try of a backend as one.
type Tally struct {
	// ByStatus is keyed by the HTTP status.
	ByStatus map[string]int `json:"by-status"`
	// Within counts the requests that took no longer than each of Traefik's bounds, which
	// are in seconds, and Seconds is what all of them took. Both leave out streams.
	Within  map[string]int `json:"within"`
	Seconds float64        `json:"seconds"`
}

const unbounded = "+Inf"

// ParseTraffic reads what Traefik answers at [MetricsPath], which counts from Traefik's
// start. It leaves out gRPC, for which Traefik does not record the HTTP status.
func ParseTraffic(metrics string) Traffic {
	traffic := Traffic{Services: map[string]Tally{}}
	for line := range strings.Lines(metrics) {
		space := strings.LastIndexByte(line, ' ')
		value, err := strconv.ParseFloat(strings.TrimSpace(line[space+1:]), 64)
		if space < 0 || err != nil {
			continue
		}
		name, labels, _ := strings.Cut(line[:space], "{")
		if name == "process_start_time_seconds" {
			traffic.Since = time.Unix(int64(value), 0).UTC()
		}
		part, timed := strings.CutPrefix(name, "traefik_service_request_duration_seconds_")
		service, ours := strings.CutSuffix(label(labels, "service"), "@file")
		protocol := label(labels, "protocol")
		if !timed || !ours || strings.HasPrefix(protocol, "grpc") {
			continue
		}
		tally, seen := traffic.Services[service]
		if !seen {
			tally = Tally{ByStatus: map[string]int{}, Within: map[string]int{}}
		}
		switch {
		case part == "count":
			tally.ByStatus[label(labels, "code")] += int(value)
		case protocol != "http": // A WebSocket or an event stream lasts as long as its client likes.
		case part == "bucket":
			tally.Within[label(labels, "le")] += int(value)
		case part == "sum":
			tally.Seconds += value
		}
		traffic.Services[service] = tally
	}
	return traffic
}

// label returns one value from text such as `code="200",method="GET"}`.
func label(labels, name string) string {
	_, rest, _ := strings.Cut(","+labels, ","+name+`="`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

// After returns the part of t that came after an earlier reading, which was taken at a
// given time. A reading of another Traefik process takes nothing away.
func (t Traffic) After(earlier Traffic, takenAt time.Time) Traffic {
	if !earlier.Since.Equal(t.Since) {
		return t
	}
	recent := Traffic{Since: takenAt, Services: map[string]Tally{}}
	for name, tally := range t.Services {
		rest := tally.plus(earlier.Services[name], -1)
		for _, count := range rest.ByStatus {
			if count < 0 { // The service was removed meanwhile, and Traefik counts it afresh.
				rest = tally
			}
		}
		if rest.Requests() > 0 {
			recent.Services[name] = rest
		}
	}
	return recent
}

// Plus returns the sum of two tallies.
func (t Tally) Plus(other Tally) Tally { return t.plus(other, 1) }

func (t Tally) plus(other Tally, sign int) Tally {
	add := func(own, others map[string]int) map[string]int {
		sum := map[string]int{}
		maps.Copy(sum, own)
		for key, count := range others {
			sum[key] += sign * count
		}
		return sum
	}
	return Tally{add(t.ByStatus, other.ByStatus), add(t.Within, other.Within), t.Seconds + float64(sign)*other.Seconds}
}

// Requests returns how many there were.
func (t Tally) Requests() (count int) {
	for _, n := range t.ByStatus {
		count += n
	}
	return count
}

// Errors returns how many requests got a 5xx, and which of those statuses was the commonest.
func (t Tally) Errors() (count int, commonest string) {
	for _, status := range slices.Sorted(maps.Keys(t.ByStatus)) {
		if !strings.HasPrefix(status, "5") {
			continue
		}
		count += t.ByStatus[status]
		if t.ByStatus[status] > t.ByStatus[commonest] {
			commonest = status
		}
	}
	return count, commonest
}

// Mean returns the seconds that a request took on average, or 0 if all were streams.
func (t Tally) Mean() float64 {
	if t.Within[unbounded] <= 0 {
		return 0
	}
	return t.Seconds / float64(t.Within[unbounded])
}

// Bound returns the least of Traefik's bounds, in seconds, that a percentage of the
// requests kept within. It is 0 if there is none.
func (t Tally) Bound(percent int) (least float64) {
	for text, count := range t.Within {
		bound, _ := strconv.ParseFloat(text, 64)
		if count > 0 && 100*count >= percent*t.Within[unbounded] && !math.IsInf(bound, 1) && (least == 0 || bound < least) {
			least = bound
		}
	}
	return least
}
