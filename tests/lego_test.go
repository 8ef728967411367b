package tests_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// acmeServer is Let's Encrypt's test server. It validates for real, and its certificates last 90 days.
type acmeServer struct {
	directory string
	trustFile string // has the authority of the server's own certificate
}

// startACME starts a server that finds every name at one of the proxy's pods, and has the site's
// visitors trust what it issues.
func (s *site) startACME(pod *testbed.Pod) acmeServer {
	s.Helper()
	ip, dir := testbed.Address(s), s.whole.TempDir()
	write := func(name, text string) string {
		require.NoError(s, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	testbed.StartDaemon(s, exec.Command(testbed.Program(s, "acme/bin/pebble-challtestsrv"),
		"-dnsserver", ip+":8053", "-management", ip+":8055", "-defaultIPv4", pod.IP, "-defaultIPv6=", "-http01=", "-https01=", "-tlsalpn01=", "-doh="))

	ca, key := s.trustedAuthority("ACME's own"), testca.NewKey()
	config := write("config.json", quoted(map[string]any{"pebble": map[string]any{
		"listenAddress": ip + ":14000", "managementListenAddress": ip + ":15000", "httpPort": httpPort, "tlsPort": httpsPort,
		"certificate": write("cert.pem", certPEM(ca.issue(key.Public(), fresh, ip), ca.intermediate)), "privateKey": write("key.pem", keyPEM(s, key)),
		"keyAlgorithm": "ecdsa", "profiles": map[string]any{"default": map[string]any{"validityPeriod": 90 * day / time.Second}},
	}}))
	server := exec.Command(testbed.Program(s, "acme/bin/pebble"), "-config", config, "-dnsserver", ip+":8053")
	server.Env = []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0"}
	testbed.StartDaemon(s, server)

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: s.visitor().tlsConfig(), DisableKeepAlives: true}}
	directory := "https://" + ip + ":14000/dir"
	var root []byte
	for _, url := range []string{"http://" + ip + ":8055/", directory, "https://" + ip + ":15000/roots/0"} {
		s.eventually(func() error {
			reply, err := client.Get(url)
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			root, err = io.ReadAll(reply.Body)
			return err
		})
	}
	require.True(s, s.roots.AppendCertsFromPEM(root), "%s", root)
	return acmeServer{directory, write("trust.pem", certPEM(ca.root))}
}

// lego stands in for the lego charm with plugin=http, and works when that charm does: when its
// certificates relation or its options change, and at update-status. Only then does it ask for
// ingress, and it listens only while it solves a challenge.
type lego struct {
	*harness.App
	server        acmeServer
	program, host string
	// age is how far into their 90 days the next certificates are when they are issued.
	age time.Duration

	answers map[string]testca.Answer // by request
	// orders has the names of each request that went to the server, and refusals what it refused.
	orders, refusals []string
}

const legoPort = 8080

func (s *site) deployLego(server acmeServer) *lego {
	s.Helper()
	l := &lego{server: server, program: testbed.Program(s, "acme/bin/obtain"), host: testbed.Address(s), answers: map[string]testca.Answer{}}
	l.App = s.model.Deploy("lego", l.charm)
	return l
}

func (l *lego) charm(h *hooks.Hook) error {
	if !slices.Contains([]string{"certificates-relation-changed", "config-changed", "update-status"}, h.Event.Name) {
		return nil
	}
	for _, duty := range []struct {
		endpoint string
		do       func(*hooks.Hook, hooks.Relation) error
	}{{"ingress", l.askForIngress}, {"certificates", l.answer}} {
		relations, err := h.Relations(duty.endpoint)
		for _, rel := range relations {
			err = cmp.Or(err, duty.do(h, rel))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lego) askForIngress(h *hooks.Hook, rel hooks.Relation) error {
	return cmp.Or(
		h.SetAppBag(rel, hooks.Bag{"model": quoted(h.Getenv("JUJU_MODEL_NAME")), "name": quoted(l.Name()), "port": strconv.Itoa(legoPort)}),
		h.SetUnitBag(rel, hooks.Bag{"host": quoted(l.host), "ip": quoted(l.host)}),
	)
}

// answer orders a certificate for each request that has none, even one that was refused before,
// and withdraws those whose requests have gone.
func (l *lego) answer(h *hooks.Hook, rel hooks.Relation) error {
	app, err := h.RemoteApp(rel)
	if err != nil {
		return err
	}
	asked, err := h.AppBag(rel, app)
	if err != nil {
		return err
	}
	var answers []testca.Answer
	var refused []string
	for _, request := range testca.Requests(asked) {
		if _, done := l.answers[request]; !done {
			if err := l.order(request); err != nil {
				return err
			}
		}
		if answer, done := l.answers[request]; done {
			answers = append(answers, answer)
		} else {
			refused = append(refused, request)
		}
	}
	bag := testca.Bag(answers...)
	bag["request_errors"] = testca.Refusals("the ACME server refused it", refused...)
	return h.SetAppBag(rel, bag)
}

func (l *lego) order(request string) error {
	names := strings.Join(testca.Names(request), " ")
	l.orders = append(l.orders, names)
	var log bytes.Buffer
	obtain := exec.Command(l.program, "-directory", l.server.directory, "-host", l.host, "-port", strconv.Itoa(legoPort), "-age", l.age.String())
	obtain.Stdin, obtain.Stderr, obtain.Env = strings.NewReader(request), &log, []string{"LEGO_CA_CERTIFICATES=" + l.server.trustFile}
	printed, err := obtain.Output()
	var outcome struct {
		Certificate, Issuer string
		Refusal             *struct{ Detail string }
	}
	if err := cmp.Or(err, json.Unmarshal(printed, &outcome)); err != nil {
		return fmt.Errorf("cannot order a certificate for %s: %w\n%s", names, err, &log)
	}
	if outcome.Refusal != nil {
		l.refusals = append(l.refusals, names+": "+outcome.Refusal.Detail)
		return nil
	}
	chain, err := pki.ParseCertificates(outcome.Certificate)
	if err != nil {
		return err
	}
	// The charm gives the intermediate as the authority, and never the root.
	answer := testca.Answer{Request: request, Certificate: certPEM(chain[0]), CA: strings.TrimSpace(outcome.Issuer)}
	for _, cert := range chain {
		answer.Chain = append(answer.Chain, certPEM(cert))
	}
	l.answers[request] = answer
	return nil
}
