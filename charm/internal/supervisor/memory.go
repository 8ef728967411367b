package supervisor

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const mebibyte = 1 << 20

// memoryLimit is the container's, in bytes. Zero means that it has none.
type memoryLimit int64

func readMemoryLimit(cgroupDir string) memoryLimit {
	for _, name := range []string{"memory.max", "memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(filepath.Join(cgroupDir, name)) // A kernel has one or the other.
		// No limit is "max" in the first, and a number near 2^63 in the second.
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 60); err == nil {
			return memoryLimit(limit)
		}
	}
	return 0
}

// environment returns the settings of Traefik's garbage collector. Collecting
// less often saves processor time and takes memory, so it goes furthest where a
// limit says that the memory is there and tells Go when to stop. The rest of the
// limit is left to the Traefiks that drain.
func (m memoryLimit) environment() []string {
	ceiling := "GOMEMLIMIT=" + strconv.FormatInt(int64(m)/mebibyte*3/5, 10) + "MiB"
	switch {
	case m == 0:
		return []string{"GOGC=200"}
	case m < 512*mebibyte:
		return []string{"GOGC=100", ceiling}
	}
	return []string{"GOGC=400", ceiling}
}

// maxDraining returns how many old Traefiks may drain at once.
func (m memoryLimit) maxDraining() int {
	const most, each = 8, 256 * mebibyte
	if m == 0 {
		return most
	}
	return int(min(max(m/each, 1), most))
}
