package catransfer_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/catransfer"
)

func ExampleRequire() {
	var trusted []string // in PEM
	charm := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		trusted, err = catransfer.Require(l, "receive-ca-cert")
		return errors.Join(err, l.Commit())
	}

	m := harness.NewModel(new(testing.T), "lab")
	m.Deploy("edge", charm)
	ca := m.Deploy("ca", nil)
	rel := m.Relate("edge:receive-ca-cert", "ca:send-ca-cert")
	for _, text := range []string{testca.New("lab").PEM, "not a certificate"} {
		rel.SetAppBag(ca, harness.Bag{"certificates": fmt.Sprintf("[%q]", text)})
		m.Settle()
		fmt.Println(len(trusted), "trusted")
	}
	// Output:
	// 1 trusted
	// 1 trusted
}
