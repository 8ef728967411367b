package charm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/hooks"
)

// The actions of actions.yaml.
const (
	actionExplain  = "explain"
	actionConfig   = "show-config"
	actionProxied  = "show-proxied-endpoints"
	actionExternal = "show-external-endpoints"
	actionResync   = "resync"
)

// act answers an action, after the pass that it makes like any hook.
func (p *pass) act(status hooks.Status) error {
	results := map[string]string{}
	var err error
	switch p.hook.Event.Name {
	case actionResync:
		results["status"], results["message"] = string(status.Name), status.Message
	case actionProxied:
		results["proxied-endpoints"], err = p.endpoints(p.config.BaseURL(), false)
	case actionExternal:
		results["external-endpoints"], err = p.endpoints(p.base(), true)
	case actionExplain:
		results["report"], err = p.explain(status)
	case actionConfig:
		results["static"], results["dynamic"], err = p.showConfig()
	default:
		err = fmt.Errorf("there is no action %q", p.hook.Event.Name)
	}
	if err != nil {
		return p.hook.FailAction(err.Error())
	}
	return p.hook.SetActionResults(inParts(results))
}

// inParts splits each result that is too long for one argument of a command
// into "key", "key-2" and so on, at a line's end where it can.
func inParts(results map[string]string) map[string]string {
	const most = 120 << 10
	parts := map[string]string{}
	for key, text := range results {
		for n, name := 2, key; text != ""; n, name = n+1, key+"-"+strconv.Itoa(n) {
			end := len(text)
			if end > most {
				end = cmp.Or(strings.LastIndex(text[:most], "\n")+1, len(strings.ToValidUTF8(text[:most], "")))
			}
			parts[name], text = text[:end], text[end:]
		}
	}
	return parts
}

// endpoints lists URLs as traefik-k8s does: ours under our name, an application's
// under Juju's name for it, and a unit's under the name that it gave.
func (p *pass) endpoints(base string, published bool) (string, error) {
	type endpoint struct {
		URL string `json:"url"`
	}
	endpoints := map[string]endpoint{}
	if base != "" {
		endpoints[p.hook.Unit.App()] = endpoint{base}
	}
	for _, r := range p.ingress.Routes() {
		name, url := r.App, r.URL
		if r.Unit != "" {
			name = r.Name
		}
		if !published {
			url = p.config.URL(new(placed(&r)), base)
		}
		if url != "" {
			endpoints[name] = endpoint{url}
		}
	}
	text, err := json.Marshal(endpoints)
	return string(text), err
}

// showConfig returns the files that Traefik has, not those that it should have.
func (p *pass) showConfig() (static, dynamic string, _ error) {
	if p.traefik == nil {
		return "", "", errNoPebble
	}
	show := func(path string) (string, error) {
		file, err := p.traefik.Read(path)
		if err != nil {
			return "", fmt.Errorf("cannot read %s: %w", path, err)
		}
		return explain.Redact(file)
	}
	static, staticErr := show(p.pod.StaticFile())
	dynamic, dynamicErr := show(p.pod.DynamicFile())
	return static, dynamic, cmp.Or(staticErr, dynamicErr)
}
