package certificates_test

import (
	cryptotls "crypto/tls"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

func ExampleSecretKeyring() {
	var serving bool
	charm := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		keys := &certificates.SecretKeyring{Hook: h, Label: "tls"}
		tls, err := certificates.RequireSet(l, "certificates", keys)
		if err != nil {
			return err
		}
		for _, cert := range tls.Certificates("gateway.test") {
			key, err := keys.PEM(cert.KeyID)
			if err != nil {
				return err
			}
			_, err = cryptotls.X509KeyPair([]byte(cert.Chain), []byte(key))
			serving = err == nil
		}
		order := certificates.Order{Requests: []certificates.Request{{Names: []string{"gateway.test"}}}}
		return errors.Join(tls.Ask(order), l.Commit())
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

func ExampleRequireSet() {
	hosts := []string{"shop.test", "blog.test"}
	var served []certificates.Issued
	charm := func(h *hooks.Hook) error {
		l, err := relation.Open(h, relation.Options{})
		if err != nil {
			return err
		}
		set, err := certificates.RequireSet(l, "certificates", &certificates.SecretKeyring{Hook: h, Label: "tls"})
		if err != nil {
			return err
		}
		set.Keep(hosts...)
		served = set.Certificates(hosts...)
		var order certificates.Order
		for _, host := range hosts {
			order.Requests = append(order.Requests, certificates.Request{Names: []string{host}})
		}
		return errors.Join(set.Ask(order), l.Commit())
	}

	m := harness.NewModel(new(testing.T), "lab")
	edge, ca := m.Deploy("edge", charm), m.Deploy("ca", nil)
	rel := m.Relate("edge:certificates", "ca:certificates")
	m.Settle()

	// The authority answers only the second request.
	answer, err := testca.New("lab").Sign(testca.Requests(rel.AppBag(edge))[1], testca.Leaf{})
	if err != nil {
		log.Fatal(err)
	}
	rel.SetAppBag(ca, testca.Bag(answer))
	m.Settle()
	for _, cert := range served {
		fmt.Println(cert.Names)
	}
	// Output:
	// [blog.test]
}
