package certificates

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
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
			return wire.InvalidRequest(fmt.Errorf("cannot ask for a certificate for %s: expected a DNS name or an IP address", quote.Value(name)))
		}
	}
	return nil
}

var errNoNames = wire.InvalidRequest(errors.New("cannot ask for a certificate with no names"))

type wireRequest struct {
	Request string `json:"certificate_signing_request"`
	CA      bool   `json:"ca"` // without it, a provider ignores the whole bag
}

// unitRequests returns what a charm in unit mode asked for, which its provider
// will go on answering when it moves to the application's bag.
func (s *Set) unitRequests() string {
	h := s.ledger.Hook()
	for rec := range s.tracker.Live() {
		bag, _ := h.UnitBag(s.tracker.Relation(rec), h.Unit) // unreadable, it has none
		return bag[requestsKey]
	}
	return ""
}

var uniqueIdentifier = asn1.ObjectIdentifier{2, 5, 4, 45}

// newRequest makes a request whose unique identifier starts with [ownMark].
func newRequest(key crypto.Signer, subject pkix.Name, names []string) (wireRequest, error) {
	const maxCommonName = 64
	common := names[max(0, slices.IndexFunc(names, func(name string) bool { return len(name) <= maxCommonName }))]
	subject.CommonName = common[max(0, len(common)-maxCommonName):]
	// An RSA signature is the same every time. Without something new in it, a
	// renewal would be the request that the provider has already answered.
	subject.ExtraNames = append(slices.Clone(subject.ExtraNames), pkix.AttributeTypeAndValue{Type: uniqueIdentifier, Value: ownMark + rand.Text()})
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
