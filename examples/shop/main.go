// Shop is a whole charm: it runs a web server in its container, and asks for ingress.
package main

import (
	"errors"
	"fmt"
	"html"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/workload"
)

func main() { hooks.Main(shop) }

// options is config.yaml, with the rules that Juju cannot check.
type options struct {
	Port     int    `json:"port"     validate:"min=1,max=65534"`
	Greeting string `json:"greeting" validate:"max=200"`
}

var shop = relation.Charm(relation.Options{}, run)

// run is called in every hook. An error means that Juju failed, and has it retry the hook.
// Whatever else goes wrong is a status.
func run(l *relation.Ledger) (hooks.Status, error) {
	opts, err := relation.Config[options](l) // These are the last good options.
	if opts == nil || err != nil {
		return hooks.Status{}, err
	}
	in, err := l.Require("ingress", relation.Request{Port: opts.Port, StripPrefix: true})
	if err != nil {
		return hooks.Status{}, err
	}
	switch err := serve(l.Hook(), opts, in.URL); {
	case errors.Is(err, workload.ErrNotReady):
		return hooks.Waiting("waiting for the container"), nil
	case err != nil:
		return hooks.Blocked("cannot start the server: " + err.Error()), nil
	case in.URL == "":
		return hooks.Waiting("no ingress URL yet"), nil
	}
	return hooks.Active("serving at " + in.URL), nil
}

// serve says what the container should have. Pebble restarts the server only if its
// part of the layer has changed.
func serve(h *hooks.Hook, opts *options, url string) error {
	c, err := workload.Connect(h, "shop")
	if err != nil {
		return err
	}
	page := fmt.Sprintf("<a href=\"%s\">%s</a>\n", html.EscapeString(url), html.EscapeString(opts.Greeting))
	if _, err := c.Update("/srv/index.html", []byte(page), 0o644); err != nil {
		return err
	}
	if err := c.AddLayer("shop", workload.Layer{
		Services: map[string]workload.Service{
			"shop": {Command: fmt.Sprintf("httpd -f -p %d -h /srv", opts.Port), Startup: "enabled"},
		},
		Checks: map[string]workload.Check{"listening": {Level: "ready", TCP: workload.TCPCheck{Port: opts.Port}}},
	}); err != nil {
		return err
	}
	return c.Replan()
}
