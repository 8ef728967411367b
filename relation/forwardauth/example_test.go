package forwardauth_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/forwardauth"
)

func ExampleRequire() {
	var rule string // for the requests of the application "shop"
	charm := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		auth, err := forwardauth.Require(l, "forward-auth")
		if err != nil {
			return err
		}
		switch auth.Verdict(func(app string) bool { return app == "shop" }) {
		case forwardauth.Open:
			rule = "pass"
		case forwardauth.Guarded:
			rule = "ask " + auth.Service().Address
		case forwardauth.Closed:
			rule = "refuse"
		}
		return errors.Join(auth.Announce([]string{"shop"}), l.Commit())
	}

	m := harness.NewModel(new(testing.T), "lab")
	m.Deploy("edge", charm)
	provider := m.Deploy("auth", nil)
	rel := m.Relate("edge:forward-auth", "auth:forward-auth")
	for _, changes := range []harness.Bag{nil, {"app_names": `["shop"]`}, {"decisions_address": "http://auth.test:4180"}} {
		rel.SetAppBag(provider, changes)
		m.Settle()
		fmt.Println(rule)
	}
	// Output:
	// pass
	// refuse
	// ask http://auth.test:4180
}
