package options

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Resources is what the workload's container is both promised and limited to, as
// Kubernetes writes it. An empty quantity is left to Juju and the cluster.
type Resources struct {
	CPU    string `json:"cpu,omitempty"`
	Memory string `json:"memory,omitempty"`
}

var (
	cpuText    = regexp.MustCompile(`^(\d{1,4}(\.\d{1,3})?|\.\d{1,3}|\d{1,7}m)$`)
	memoryText = regexp.MustCompile(`^(\d{1,13}(?:\.\d{1,3})?)(?:([kmgt])(i?))?b?$`)
)

func parseResources(raw Raw) (r Resources, _ *Problem) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(word(text)), "") }
	if text := squeeze(raw.CPU); text != "" {
		if cpuText.MatchString(text) {
			r.CPU = within(text, "100m", "512")
		}
		if r.CPU == "" {
			return r, expected("cpu", "from 100m to 512 processors, such as 500m or 2", raw.CPU)
		}
	}
	if text := squeeze(raw.Memory); text != "" {
		// To Kubernetes "512m" is half a byte, which nobody means.
		if parts := memoryText.FindStringSubmatch(text); parts != nil {
			unit := strings.ToUpper(parts[2]) + parts[3]
			if unit == "K" {
				unit = "k"
			}
			// Less would not hold two Traefiks, and a handover takes two.
			r.Memory = within(parts[1]+unit, "256M", "4Ti")
		}
		if r.Memory == "" {
			return r, expected("memory", "a size of at least 256Mi, such as 512Mi or 2Gi", raw.Memory)
		}
	}
	return r, nil
}

// within returns a quantity as Kubernetes writes it, or "" if it is out of bounds.
func within(text, least, most string) string {
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.Cmp(resource.MustParse(least)) < 0 || quantity.Cmp(resource.MustParse(most)) > 0 {
		return ""
	}
	if quantity.Cmp(resource.MustParse("1M")) > 0 {
		quantity.Set(quantity.Value()) // A size is in whole bytes.
	}
	return quantity.String()
}
