// Package period reads the durations of health checks as Traefik does.
package period

import (
	"strconv"
	"time"
)

// Floor is the shortest time between two probes of one backend. Probes that
// come much faster take the processor from every other route.
const Floor = 100 * time.Millisecond

// Parse reads a duration such as "1m30s", or a whole number of seconds.
func Parse(text string) (time.Duration, error) {
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Duration(seconds) * time.Second, nil // it overflows as it does in Traefik
	}
	return time.ParseDuration(text)
}

// BelowFloor reports whether text is an interval that is too short. Traefik
// replaces one that is not positive with its default.
func BelowFloor(text string) bool {
	d, err := Parse(text)
	return err == nil && d > 0 && d < Floor
}

// AtLeastFloor returns text, or [Floor] if text is below it.
func AtLeastFloor(text string) string {
	if BelowFloor(text) {
		return Floor.String()
	}
	return text
}
