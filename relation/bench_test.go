package relation_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkMove is a provider's relation-changed that moves one backend. It
// includes the harness's work, and no process.
func BenchmarkMove(b *testing.B) {
	for _, relations := range []int{100, 1000} {
		b.Run(fmt.Sprint("relations=", relations), func(b *testing.B) {
			l, first := manyRelations(b, relations)
			moves := 0
			for b.Loop() {
				moves++
				first.unitSays(0, bag{"host": fmt.Sprintf(`"host-%d"`, moves)})
			}
			require.Equal(b, fmt.Sprintf("lab-app0 host-%d:8080", moves), l.served()[0])
		})
	}
}
