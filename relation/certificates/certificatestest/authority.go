// Package certificatestest has a ready-made provider of tls-certificates for a [harness.Model].
package certificatestest

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
)

// An Authority provides the endpoint "certificates". It signs the requests of applications
// and of units, each once.
type Authority struct {
	*harness.App
	// PEM is the authority's own certificate, for a client to trust. Its first hook sets it.
	PEM string
	// Refuse, if set, is asked about each new request's names. Its error is sent as the reason.
	Refuse func(names []string) error

	cert   *x509.Certificate
	key    crypto.Signer
	issued map[string]string // by request
}

// DeployAuthority adds an authority whose certificates last for 90 days.
func DeployAuthority(m *harness.Model, name string, options ...harness.Option) *Authority {
	a := &Authority{issued: map[string]string{}}
	a.App = m.Deploy(name, relation.Charm(relation.Options{}, a.charm), options...)
	return a
}

type (
	requests struct {
		List []request `json:"certificate_signing_requests"`
	}
	request struct {
		PEM string `json:"certificate_signing_request"`
	}
)

func (a *Authority) charm(l *relation.Ledger) (none hooks.Status, err error) {
	e, err := relation.Track(l, "certificates", relation.Interface[requests, requests]{})
	if err == nil && a.cert == nil {
		err = a.found()
	}
	if err != nil || !l.Leader() {
		return none, err
	}
	for _, remote := range e.Remotes() {
		var all []request
		if remote.App != nil {
			all = remote.App.List
		}
		for _, unit := range slices.Sorted(maps.Keys(remote.Units)) {
			all = append(all, remote.Units[unit].List...)
		}
		if refusal := l.Hook().SetAppBag(remote.Relation, a.answer(all)); !errors.Is(refusal, hooks.ErrRelationGone) {
			err = errors.Join(err, refusal)
		}
	}
	return none, err
}

// found makes the authority's key and certificate.
func (a *Authority) found() (err error) {
	a.key, err = certificates.ECDSA.Generate()
	if err != nil {
		return err
	}
	a.cert = &x509.Certificate{Subject: pkix.Name{CommonName: a.Name()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	a.cert, err = a.sign(a.cert, a.key.Public())
	if err == nil {
		a.PEM = pki.EncodeCertificates(a.cert)
	}
	return err
}

func (a *Authority) sign(template *x509.Certificate, key crypto.PublicKey) (*x509.Certificate, error) {
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, 90)
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key, a.key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// answer returns the bag that answers some requests.
func (a *Authority) answer(all []request) hooks.Bag {
	type object = map[string]any
	granted, refused := []object{}, []object{}
	for _, r := range all {
		cert, err := a.issue(r.PEM)
		if err != nil {
			refused = append(refused, object{"csr": r.PEM, "error": object{"code": 999, "name": "OTHER", "message": err.Error()}})
		} else {
			granted = append(granted, object{"certificate_signing_request": r.PEM, "certificate": cert, "ca": a.PEM, "chain": []string{cert, a.PEM}})
		}
	}
	grantedText, _ := json.Marshal(granted) // Text and numbers cannot fail.
	refusedText, _ := json.Marshal(refused)
	return hooks.Bag{"certificates": string(grantedText), "request_errors": string(refusedText)}
}

func (a *Authority) issue(requestPEM string) (string, error) {
	if a.issued[requestPEM] != "" {
		return a.issued[requestPEM], nil
	}
	csr, err := pki.ParseRequest(requestPEM)
	if err != nil {
		return "", err
	}
	cert := &x509.Certificate{
		Subject: csr.Subject, DNSNames: csr.DNSNames, IPAddresses: csr.IPAddresses,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if a.Refuse != nil {
		err = a.Refuse(pki.Names(cert))
	}
	if err == nil {
		cert, err = a.sign(cert, csr.PublicKey)
	}
	if err != nil {
		return "", err
	}
	a.issued[requestPEM] = pki.EncodeCertificates(cert)
	return a.issued[requestPEM], nil
}
