// Package catransfer is the requirer of the certificate_transfer interface: it
// receives certificate authorities to trust.
package catransfer

import (
	"encoding/json"
	"slices"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// maxBag has room for a whole system trust store.
const maxBag = 512 << 10

// Require returns the certificates from all of the endpoint's relations, in
// PEM, sorted and each once. It reads both versions of the interface. A sender
// whose data turns invalid is blocked, and its last good certificates stay.
func Require(l *relation.Ledger, endpoint string) ([]string, error) {
	e, err := relation.Track(l, endpoint, relation.Interface[bundle, bundle]{
		Name: "certificate_transfer", DecodeApp: decodeV1, DecodeUnit: decodeV0, MaxBag: maxBag,
		Ready: func(p provider) bool { return len(certificatesOf(p)) > 0 },
	})
	if err != nil {
		return nil, err
	}
	e.Publish(hooks.Bag{"version": "1"})
	var all []string
	for _, p := range e.Remotes() {
		all = append(all, certificatesOf(p)...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

type provider = relation.Remote[bundle, bundle]

func certificatesOf(p provider) (all []string) {
	if p.App != nil {
		all = append(all, p.App.Certificates...)
	}
	for _, b := range p.Units {
		all = append(all, b.Certificates...)
	}
	return all
}

type bundle struct {
	Certificates []string `json:"certificates"`
}

const wantList = "a JSON list of PEM certificates"

func decodeV1(bag hooks.Bag) (*bundle, error) {
	var b bundle
	if err := b.addList(bag, "certificates"); err != nil {
		return nil, err
	}
	return b.sorted(bag), nil
}

func decodeV0(bag hooks.Bag) (*bundle, error) {
	var b bundle
	if ca := bag["ca"]; ca != "" {
		// The version 1 library quotes it when it speaks version 0.
		_ = json.Unmarshal([]byte(ca), &ca)
		if err := b.add("ca", ca); err != nil {
			return nil, err
		}
	}
	if err := b.addList(bag, "chain"); err != nil {
		return nil, err
	}
	return b.sorted(bag), nil
}

func (b *bundle) addList(bag hooks.Bag, key string) error {
	var texts []string
	if err := wire.Field(bag, key, &texts, wantList); err != nil {
		return err
	}
	return b.add(key, texts...)
}

func (b *bundle) add(key string, texts ...string) error {
	for _, text := range texts {
		certs, err := pki.ParseCertificates(text)
		if err != nil {
			return state.Faultf(key, "%v", err)
		}
		for _, cert := range certs {
			b.Certificates = append(b.Certificates, pki.EncodeCertificates(cert))
		}
	}
	return nil
}

// sorted puts the set in one order, since providers send it in any. A bag that has a key of
// the interface and no certificate is the provider's word that there is none.
func (b *bundle) sorted(bag hooks.Bag) *bundle {
	if bag["certificates"]+bag["ca"]+bag["chain"]+bag["certificate"]+bag["version"] == "" {
		return nil
	}
	slices.Sort(b.Certificates)
	b.Certificates = slices.Compact(b.Certificates)
	return b
}
