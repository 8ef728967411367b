package typed

import (
	"slices"
	"strings"
)

// Suggest ends a message about an unknown name with the candidate that may have been meant.
// It is empty if no candidate is near.
func Suggest(text string, candidates []string) string {
	near := slices.DeleteFunc(slices.Clone(candidates), func(candidate string) bool { return !isNear(text, candidate) })
	if len(near) == 0 {
		return ""
	}
	return "; the nearest is " + Nearest(text, near)
}

// isNear reports whether one name may be a slip for the other. It may be an edit away, or two in
// a long name. Or it may be the other's start or end, as "shop" is of "lab-shop".
func isNear(a, b string) bool {
	const longName, shortestPart = 8, 4
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) >= shortestPart && (strings.HasPrefix(b, a) || strings.HasSuffix(b, a)) {
		return true
	}
	edits := Distance(a, b)
	return edits <= 1 || edits == 2 && len(b) >= longName
}

// Nearest returns the candidate that is the fewest edits from text, however many that is.
// There must be a candidate. To offer a correction, use [Suggest].
func Nearest(text string, candidates []string) string {
	return slices.MinFunc(candidates, func(a, b string) int { return Distance(text, a) - Distance(text, b) })
}

// Distance counts the edits between the first 100 bytes of each text. An edit adds,
// drops or replaces a letter, or swaps it with the next.
func Distance(a, b string) int {
	a, b = a[:min(len(a), 100)], b[:min(len(b), 100)]
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, last, row = last, row, older
		row[0] = i + 1
		for j := range len(b) {
			if row[j+1] = min(last[j], last[j+1], row[j]) + 1; a[i] == b[j] {
				row[j+1] = last[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
