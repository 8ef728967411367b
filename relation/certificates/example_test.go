package certificates_test

import (
	"crypto"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/testca"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

// keyring has one key, in memory. A charm keeps its key in a Juju secret, and
// err stands for a failure to read that.
type keyring struct {
	key crypto.Signer
	err error
}

func (k *keyring) Signer(crypto.PublicKey) (crypto.Signer, error) { return k.key, k.err }

func (k *keyring) Holds(public crypto.PublicKey) (bool, error) {
	return k.key.Public().(interface{ Equal(crypto.PublicKey) bool }).Equal(public), k.err
}

func ExampleRequire() {
	keys := &keyring{key: testca.NewKey()}
	var serving bool
	charm := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		tls, err := certificates.Require(l, "certificates", keys)
		if err != nil {
			return err
		}
		_, serving = tls.Certificate()
		return errors.Join(tls.Ask(certificates.Request{Names: []string{"gateway.test"}}), l.Commit())
	}

	m := harness.NewModel(new(testing.T), "lab")
	edge, ca := m.Deploy("edge", charm), m.Deploy("ca", nil)
	rel := m.Relate("edge:certificates", "ca:certificates")
	m.Settle()
	fmt.Println("serving:", serving)

	answer, err := testca.New("lab").Answer(rel.AppBag(edge), testca.Leaf{})
	if err != nil {
		log.Fatal(err)
	}
	rel.SetAppBag(ca, testca.Bag(answer))
	m.Settle()
	fmt.Println("serving:", serving)
	// Output:
	// serving: false
	// serving: true
}
