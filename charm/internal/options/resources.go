package options

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// Resources is what the workload's container is both promised and limited to. A
// quantity of zero is left to Juju and the cluster.
type Resources struct {
	MilliCPU int64 `json:"milli-cpu,omitempty"`
	Bytes    int64 `json:"bytes,omitempty"`
}

var (
	cpuText    = regexp.MustCompile(`^(\d{0,7}\.?\d{1,3})(m?)$`)
	memoryText = regexp.MustCompile(`^(\d{1,13}(?:\.\d{1,3})?)([kmgt]i?)?b?$`)

	milliCPUs = map[string]float64{"": 1000, "m": 1}
	// To Kubernetes "512m" is half a byte, which nobody means.
	byteCounts = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40}
)

func parseResources(raw Raw) (r Resources, _ *Problem) {
	var ok bool
	if r.MilliCPU, ok = quantity(raw.CPU, cpuText, milliCPUs, 100, 512_000); !ok {
		return r, expected("cpu", "from 100m to 512 processors, such as 500m or 2", raw.CPU)
	}
	// Less would not hold two Traefiks, and a handover takes two.
	if r.Bytes, ok = quantity(raw.Memory, memoryText, byteCounts, 256e6, 4<<40); !ok {
		return r, expected("memory", "a size of at least 256Mi, such as 512Mi or 2Gi", raw.Memory)
	}
	return r, nil
}

// quantity reads a number and its unit, and reports whether it is absent or within bounds.
func quantity(text string, form *regexp.Regexp, units map[string]float64, least, most float64) (int64, bool) {
	text = strings.Join(strings.Fields(typed.Word(text)), "")
	parts := form.FindStringSubmatch(text)
	if parts == nil {
		return 0, text == ""
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // The form lets only numbers through.
	number = math.Round(number * units[parts[2]])
	return int64(number), number >= least && number <= most
}
