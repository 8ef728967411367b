package bench

import (
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// quiet is how long Traefik is given for any further reload. It is many times
// the interval at which the charm has it load a changed file.
const quiet = 500 * time.Millisecond

func (b *bench) changes() error {
	table := b.table("changes", "A change that touches every route, at 100 relations",
		"Change", "Hooks", "Their time", "Tool calls", "Reloads", "Restarts", "File writes", "Files")
	return b.withSite(func(s *site) {
		const host = "front.example.test"
		r := s.build(shape{endpoint: perApp, replicas: 1, apps: 100, units: 1})
		s.change(table, "hostname", harness.Config{"external_hostname": host}, func() bool {
			reply, err := s.pod().Get(httpPort, s.url("http", host, r.Name()))
			return err == nil && reply.Status == http.StatusOK && strings.Contains(r.relation.AppBag(s.edge)["ingress"], host)
		})

		var trust *tls.Config
		answers := func(login string, status int) bool {
			reply, err := s.pod().Client(httpsPort, trust).Get(s.url("https", login+host, r.Name()))
			if err != nil {
				return false
			}
			defer reply.Body.Close()
			return reply.StatusCode == status
		}
		for _, change := range []string{"first certificate", "new certificate"} {
			ca, key := testca.New(change), testca.NewKey()
			keyPEM, err := pki.EncodeKey(key)
			s.t.Must("encode a key", err)
			trust = trusting(ca)
			cert := ca.Issue(testca.Leaf{Key: key.Public(), Names: []string{host}})
			s.change(table, change, harness.Config{"tls-cert": cert, "tls-key": keyPEM}, func() bool { return answers("", http.StatusOK) })
		}
		for _, change := range []string{"first password", "new password"} {
			password := strings.ReplaceAll(change, " ", "-")
			hash := sha1.Sum([]byte(password))
			user := "ada:{SHA}" + base64.StdEncoding.EncodeToString(hash[:])
			s.change(table, change, harness.Config{"basic_auth_user": user}, func() bool {
				return answers("", http.StatusUnauthorized) && answers("ada:"+password+"@", http.StatusOK)
			})
		}
	})
}

// change configures the proxy, and prints what it took for that to be in effect.
func (s *site) change(table table, name string, config harness.Config, inEffect func() bool) {
	runs, reloads, starts := len(s.model.Runs()), s.reloads(), s.pod().TraefikStarts()
	writes, err := watchWrites(s.pod().Path("opt"), s.pod().Path("etc"))
	s.t.Must("watch the pod's files", err)
	defer writes.close()

	s.edge.Configure(config)
	s.settle()
	s.await("the "+name+" in effect", inEffect)
	time.Sleep(quiet)

	files, err := writes.names()
	s.t.Must("list the files that were written", err)
	count, calls, took := s.work(runs)
	table.row(name, count, milliseconds(took), calls, s.reloads()-reloads, s.pod().TraefikStarts()-starts, len(files), strings.Join(files, ", "))
}

func trusting(ca *testca.Authority) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca.PEM))
	return &tls.Config{RootCAs: roots}
}
