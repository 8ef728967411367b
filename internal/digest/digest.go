// Package digest gives content a short, stable name.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
)

// Of returns 96 bits of content's SHA-256, in hexadecimal.
func Of[T ~string | ~[]byte](content T) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:12])
}
