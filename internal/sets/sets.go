// Package sets treats lists as sets.
package sets

import (
	"cmp"
	"slices"
)

// Without returns the items of all that are not among some, in their order.
func Without[T cmp.Ordered](all, some []T) []T {
	some = slices.Sorted(slices.Values(some))
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool {
		_, found := slices.BinarySearch(some, item)
		return found
	})
}
