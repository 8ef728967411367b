package harness

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
)

func (c *hookContext) actionGet(cmd command) (any, error) {
	var value any = map[string]any(c.params)
	if cmd.arg(0) == "" {
		return value, nil
	}
	for key := range strings.SplitSeq(cmd.arg(0), ".") {
		object, _ := value.(map[string]any)
		if value = object[key]; value == nil {
			return null, nil
		}
	}
	return value, nil
}

var (
	resultKey       = regexp.MustCompile(`^[a-z0-9](?:[a-z0-9-]*[a-z0-9])?$`)
	reservedResults = []string{"stdout", "stderr", "stdout-encoding", "stderr-encoding"}
)

func (c *hookContext) actionSet(cmd command) (any, error) {
	for _, arg := range cmd.args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok {
			return nil, usagef("argument %q must be of the form key...=value", arg)
		}
		for part := range strings.SplitSeq(key, ".") {
			if !resultKey.MatchString(part) {
				return nil, usagef("key %q must start and end with lowercase alphanumeric, "+
					"and contain only lowercase alphanumeric, hyphens and periods", part)
			}
			if slices.Contains(reservedResults, part) {
				return nil, usagef("cannot set reserved action key %q", part)
			}
		}
		c.run.Results[key] = value
	}
	return nil, nil
}

func (c *hookContext) actionFail(cmd command) (any, error) {
	c.actionFailure = errors.New(cmp.Or(cmd.arg(0), "action failed without reason given, check action for errors"))
	return nil, nil
}

func (c *hookContext) actionLog(cmd command) (any, error) { return c.log(cmd) }
