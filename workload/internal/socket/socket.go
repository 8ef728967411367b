// Package socket is how a fake container tells a charm where its Pebble listens.
package socket

import "strings"

// Variable names the environment variable that, if set, holds the path of a
// container's socket.
func Variable(container string) string {
	return "HOLDFAST_PEBBLE_" + strings.ToUpper(strings.ReplaceAll(container, "-", "_"))
}
