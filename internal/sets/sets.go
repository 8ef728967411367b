// Package sets treats lists of text as sets.
package sets

import "slices"

// Without returns the items of all that are not among some, in their order.
func Without(all, some []string) []string {
	some = slices.Sorted(slices.Values(some))
	return slices.DeleteFunc(slices.Clone(all), func(item string) bool {
		_, found := slices.BinarySearch(some, item)
		return found
	})
}
