package charm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
	"github.com/holdfast-ingress/holdfast/charm/internal/keeper"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/probe"
	"github.com/holdfast-ingress/holdfast/charm/internal/world"
	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// The actions of actions.yaml.
const (
	actionExplain  = "explain"
	actionPreview  = "preview"
	actionConfig   = "show-config"
	actionProxied  = "show-proxied-endpoints"
	actionExternal = "show-external-endpoints"
	actionResync   = "resync"
	actionRotate   = "rotate-key"
)

// act answers an action, after the pass that it makes like any hook.
func (out *outside) act(rels *relations, s *plan.Settlement, status plan.Status) error {
	results := map[string]string{}
	var err error
	switch name := out.hook.Event.Name; name {
	case actionResync:
		results["status"], results["message"] = string(status.Name), status.Message
	case actionRotate:
		results["names"], err = s.Rotated()
	case actionProxied:
		results["proxied-endpoints"], err = encodeEndpoints(s.Endpoints(rels.ingress.Routes(), false))
	case actionExternal:
		results["external-endpoints"], err = encodeEndpoints(s.Endpoints(rels.ingress.Routes(), true))
	case actionExplain:
		results["report"], err = out.explain(rels, s, status)
	case actionConfig:
		results["static"], results["dynamic"], err = out.showConfig()
	default:
		err = fmt.Errorf("there is no action %q", name)
	}
	if err != nil {
		return out.hook.FailAction(err.Error())
	}
	return out.hook.SetActionResults(inParts(results))
}

// inParts takes any password out of the URLs in the results, and splits each
// result that is too long for one argument of a command into "key", "key-2" and so on, at a
// line's end where it can.
func inParts(results map[string]string) map[string]string {
	const most = 120 << 10
	parts := map[string]string{}
	for key, text := range results {
		text = quote.NoPasswords(text)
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

// encodeEndpoints writes URLs as traefik-k8s does.
func encodeEndpoints(urls map[string]string) (string, error) {
	type endpoint struct {
		URL string `json:"url"`
	}
	endpoints := map[string]endpoint{}
	for name, url := range urls {
		endpoints[name] = endpoint{url}
	}
	text, err := json.Marshal(endpoints)
	return string(text), err
}

func (out *outside) explain(rels *relations, s *plan.Settlement, status plan.Status) (string, error) {
	var query explain.Query
	if err := out.hook.ActionParams(&query); err != nil {
		return "", err
	}
	config, base := s.Served()
	report, err := s.Explain(status, out.inspect(rels, s)).Select(query, config, base)
	if err != nil {
		return "", err
	}
	if report.URL != nil {
		ctx, cancel := context.WithTimeout(context.Background(), probe.Patience)
		defer cancel()
		out.world.Probe(ctx, report.URL.Probes, config.CAs)
	}
	return report.Print(query)
}

// inspect asks Traefik, Pebble and Kubernetes how things stand now.
func (out *outside) inspect(rels *relations, s *plan.Settlement) plan.Inspection {
	seen := plan.Inspection{Routes: rels.ingress.Routes(), Waits: rels.ledger.Waits()}
	if traefik, err := out.traefik(); err == nil {
		seen.Runtime.Value, seen.Runtime.Err = traefik.Runtime()
		seen.Traffic.Value, seen.Traffic.Err = out.world.Traffic()
		running, err := traefik.Running()
		seen.WatcherDown = err == nil && !slices.Contains(running, keeper.WatcherService)
	}
	if !s.ServiceOff() {
		seen.Service = out.askService(func(service world.Service) (state plan.ServiceState, err error) {
			if state, err = service.Look(); err == nil {
				seen.Warnings, err = service.Warnings()
			}
			return state, err
		})
	}
	return seen
}

// showConfig returns the files that Traefik has, not those that it should have.
func (out *outside) showConfig() (static, dynamic string, _ error) {
	traefik, err := out.traefik()
	if err != nil {
		return "", "", errNoPebble
	}
	show := func(path string) (string, error) {
		file, err := traefik.Read(path)
		if err != nil {
			return "", fmt.Errorf("cannot read %s: %w", path, err)
		}
		return explain.Redact(file)
	}
	static, staticErr := show(out.world.Pod.StaticFile())
	dynamic, dynamicErr := show(out.world.Pod.DynamicFile())
	return static, dynamic, cmp.Or(staticErr, dynamicErr)
}
