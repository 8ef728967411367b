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

// forTraefiks returns how much of the limit all Traefiks together may hold. The rest is
// for the programs' files, Pebble, the supervisor, the watcher and the kernel's buffers.
func (m memoryLimit) forTraefiks() int64 { return int64(m - min(m/5, 256*mebibyte)) }

// environment returns the settings of Traefik's garbage collector. Collecting less often
// saves processor time and takes memory, which an old Traefik keeps for minutes, and the
// settings of a running Traefik cannot be changed. So it goes only as far as leaves room
// for several. The ceiling is for a Traefik whose clients need most of the memory.
func (m memoryLimit) environment() []string {
	ceiling := "GOMEMLIMIT=" + strconv.FormatInt(int64(m)/mebibyte*3/5, 10) + "MiB"
	switch {
	case m == 0:
		return []string{"GOGC=200"}
	case m < 1024*mebibyte:
		return []string{"GOGC=100", ceiling}
	case m < 2048*mebibyte:
		return []string{"GOGC=200", ceiling}
	}
	return []string{"GOGC=400", ceiling}
}
