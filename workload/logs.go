package workload

import (
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/digest"
)

const logTargetPrefix = "forward-to-loki-"

// ForwardLogs has Pebble push the output of every service to each of these Loki URLs, and
// no longer to those of an earlier call. The lines carry the model, application and unit as labels.
func (c *Container) ForwardLogs(urls []string) error {
	plan, err := c.Plan()
	if err != nil {
		return err
	}
	targets := map[string]LogTarget{}
	for name, target := range plan.LogTargets {
		if strings.HasPrefix(name, logTargetPrefix) { // Pebble cannot remove a target, only give it nothing.
			target.Override, target.Services = "replace", []string{"-all"}
			targets[name] = target
		}
	}
	for _, url := range urls {
		targets[logTargetPrefix+digest.Of(url)] = LogTarget{Type: "loki", Location: url, Services: []string{"all"}, Labels: c.origin}
	}
	if len(targets) == 0 {
		return nil
	}
	return c.AddLayer("log-forwarding", Layer{LogTargets: targets})
}
