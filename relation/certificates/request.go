package certificates

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/internal/ledger"
	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/pki"
	"github.com/holdfast-ingress/holdfast/internal/quote"
)

const requestsKey = "certificate_signing_requests"

// A Request is the names that the certificate is to be for: DNS names in lower
// case, wildcards or IP addresses.
type Request struct {
	// Names must be covered. The first is the common name, if it fits.
	Names []string
	// Also go into a new request, but are no reason to make one.
	Also []string
}

func (req *Request) check() error {
	if len(req.Names) == 0 {
		return errNoNames
	}
	for _, name := range slices.Concat(req.Names, req.Also) {
		if !netname.Only(name, "-_.*:") {
			return ledger.InvalidRequest(fmt.Errorf("cannot ask for a certificate for %s: expected a DNS name or an IP address", quote.Value(name)))
		}
	}
	return nil
}

var errNoNames = ledger.InvalidRequest(errors.New("cannot ask for a certificate with no names"))

type wireRequest struct {
	Request string `json:"certificate_signing_request"`
	CA      bool   `json:"ca"` // without it, a provider ignores the whole bag
}

// Ask keeps a request in our bag. The one that is there stays, whoever made it,
// while it has our key and covers the names. It is replaced at update-status once
// its certificate has been revoked or is two thirds through its life. An invalid
// request fails with [relation.ErrInvalidRequest].
func (r *Requirer) Ask(req Request) error {
	if err := req.check(); err != nil {
		return err
	}
	return r.table.Publish(ledger.AppBag, strings.Join(req.Names, " "), func(current hooks.Bag) (hooks.Bag, error) {
		text := current[requestsKey]
		if text == "" {
			text = unitRequests(r.ledger, r.table)
		}
		existing := parseRequests(text)
		var public crypto.PublicKey
		if existing != nil {
			public = existing.PublicKey
		}
		key, err := r.keys.Signer(public)
		if err != nil {
			return nil, err
		}
		if existing == nil || pki.KeyID(key.Public()) != pki.KeyID(public) ||
			len(pki.Uncovered(requestNames(existing), req.Names)) > 0 || r.due(existing) {
			text, err = newRequests(key, slices.Concat(req.Names, req.Also))
		}
		return hooks.Bag{requestsKey: text}, err
	})
}

// unitRequests returns what a charm in unit mode asked for, which its provider
// will go on answering when it moves to the application's bag.
func unitRequests[R any](l *ledger.Ledger, table *ledger.Table[R]) string {
	h := l.Hook()
	for rec := range table.Records() {
		bag, _ := h.UnitBag(table.Relation(rec), h.Unit) // unreadable, it has none
		return bag[requestsKey]
	}
	return ""
}

// due reports whether the answer to a request needs replacing. Only the passing
// of time decides it, so a provider that answers with old certificates cannot
// keep the hooks going.
func (r *Requirer) due(request *x509.CertificateRequest) bool {
	s := r.sender()
	if r.ledger.Hook().Event.Kind != hooks.UpdateStatus || s == nil {
		return false
	}
	// A certificate that answers an older request is being replaced already.
	id := digest.Of(request.Raw)
	return s.Salvage != nil && s.Salvage.Request == id ||
		s.Accepted != nil && s.Accepted.Request == id && r.ledger.Now().Unix() >= s.Accepted.RenewAt
}

func parseRequests(text string) *x509.CertificateRequest {
	var requests []wireRequest
	if json.Unmarshal([]byte(text), &requests) != nil || len(requests) == 0 {
		return nil
	}
	request, _ := pki.ParseRequest(requests[0].Request)
	return request
}

func newRequests(key crypto.Signer, names []string) (string, error) {
	request, err := newRequest(key, pkix.Name{}, "", names)
	if err != nil {
		return "", err
	}
	encoded, err := json.Marshal([]wireRequest{request})
	return string(encoded), err
}

var uniqueIdentifier = asn1.ObjectIdentifier{2, 5, 4, 45}

// newRequest makes a request whose unique identifier starts with mark.
func newRequest(key crypto.Signer, subject pkix.Name, mark string, names []string) (wireRequest, error) {
	const maxCommonName = 64
	common := names[max(0, slices.IndexFunc(names, func(name string) bool { return len(name) <= maxCommonName }))]
	subject.CommonName = common[max(0, len(common)-maxCommonName):]
	// An RSA signature is the same every time. Without something new in it, a
	// renewal would be the request that the provider has already answered.
	subject.ExtraNames = append(slices.Clone(subject.ExtraNames), pkix.AttributeTypeAndValue{Type: uniqueIdentifier, Value: mark + rand.Text()})
	template := &x509.CertificateRequest{Subject: subject}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	if err != nil {
		return wireRequest{}, fmt.Errorf("cannot make a certificate request: %w", err)
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	return wireRequest{Request: strings.TrimSpace(string(text))}, nil
}
