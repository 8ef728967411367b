// Obtain gets one certificate from an ACME server by HTTP-01, with lego's library. It is
// what the lego charm does for each request, and like that charm it listens for challenges
// only while it solves them.
//
// It reads a signing request in PEM, and prints JSON: "certificate" and "issuer" in PEM, or
// the "refusal" of the server. LEGO_CA_CERTIFICATES names the file of the authority that
// signed the server's own certificate.
package main

import (
	"crypto"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/go-acme/lego/v4/acme"
	"github.com/go-acme/lego/v4/certcrypto"
	"github.com/go-acme/lego/v4/certificate"
	"github.com/go-acme/lego/v4/challenge/http01"
	"github.com/go-acme/lego/v4/lego"
	"github.com/go-acme/lego/v4/registration"
)

var (
	directory = flag.String("directory", "", "the URL of the server's directory")
	host      = flag.String("host", "127.0.0.1", "the address to serve challenges on")
	port      = flag.String("port", "8080", "the port to serve challenges on")
	age       = flag.Duration("age", 0, "how long ago the certificate is to have begun")
)

type outcome struct {
	Certificate string               `json:"certificate,omitempty"`
	Issuer      string               `json:"issuer,omitempty"`
	Refusal     *acme.ProblemDetails `json:"refusal,omitempty"`
}

func main() {
	flag.Parse()
	var result outcome
	issued, err := obtain(os.Stdin)
	if err == nil {
		result.Certificate, result.Issuer = string(issued.Certificate), string(issued.IssuerCertificate)
	} else if !errors.As(err, &result.Refusal) {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		log.Fatal(err)
	}
}

func obtain(input io.Reader) (*certificate.Resource, error) {
	text, err := io.ReadAll(input)
	if err != nil {
		return nil, err
	}
	request, err := certcrypto.PemDecodeTox509CSR(text)
	if err != nil {
		return nil, fmt.Errorf("cannot parse the signing request: %w", err)
	}
	client, err := register()
	if err != nil {
		return nil, fmt.Errorf("cannot make an account: %w", err)
	}
	if err := client.Challenge.SetHTTP01Provider(http01.NewProviderServer(*host, *port)); err != nil {
		return nil, err
	}
	return client.Certificate.ObtainForCSR(certificate.ObtainForCSRRequest{CSR: request, Bundle: true, NotBefore: time.Now().Add(-*age)})
}

// register makes a new account, which has no earlier validation to spare it a challenge.
func register() (*lego.Client, error) {
	key, err := certcrypto.GeneratePrivateKey(certcrypto.EC256)
	if err != nil {
		return nil, err
	}
	config := lego.NewConfig(account{key})
	config.CADirURL = *directory
	config.HTTPClient.Transport = impatient{config.HTTPClient.Transport}
	client, err := lego.NewClient(config)
	if err != nil {
		return nil, err
	}
	_, err = client.Registration.Register(registration.RegisterOptions{TermsOfServiceAgreed: true})
	return client, err
}

// impatient has lego ask again after a second whether a challenge has passed. Unless the
// server says otherwise, it waits for five.
type impatient struct{ http.RoundTripper }

func (t impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Header.Set("Retry-After", "1")
	}
	return response, err
}

type account struct{ key crypto.PrivateKey }

func (account) GetEmail() string                        { return "" }
func (account) GetRegistration() *registration.Resource { return nil }
func (a account) GetPrivateKey() crypto.PrivateKey      { return a.key }
