package bench

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/dev/standalone"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/relation/state"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

const (
	shopPort = 9000
	shopURL  = "http://gw.test:8080/lab-shop"
)

// A shop is one route on a Traefik of its own.
type shop struct {
	t       *standalone.T
	traefik *testbed.Traefik
	config  traefikcfg.Config
	client  *http.Client
}

// mishaps are what befalls an application's backends. Each returns how many requests were
// made, and how many of them were harmed.
var mishaps = []struct {
	name, harm string
	befall     func(*shop) (sent, harmed int)
}{
	{"2 backends take 2 s to accept", "failed", (*shop).slowAccept},
	{"3 backends restart in turn", "failed", (*shop).restarts},
	{"a sticky visitor meets 500s", "moved", (*shop).stickyErrors},
	{"a sticky visitor's backend dies", "failed", (*shop).stickyDeath},
	{"a sick backend, 2 s after a reload", "reached it", (*shop).sickAfterReload},
}

func (b *bench) backends() error {
	table := b.table("backends", "Requests harmed by trouble with a backend", "What happens", "Requests", "Harmed", "What counts")
	for _, mishap := range mishaps {
		err := standalone.Run(b.ctx, func(t *standalone.T) {
			s := &shop{t: t}
			s.traefik, s.config = testbed.NewTraefik(t, 3)
			s.config.Placeholder.Chain, s.config.Placeholder.Key = testca.New("nobody").Pair("placeholder.test")
			s.client = s.traefik.Client("", nil)
			sent, harmed := mishap.befall(s)
			table.row(mishap.name, sent, harmed, mishap.harm)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *shop) serve(route traefikcfg.Route, hosts ...string) {
	route.Name, route.Backends, route.Port = "lab-shop", hosts, shopPort
	s.config.Routes = []traefikcfg.Route{route}
	s.traefik.Load(&s.config)
}

// unit starts a backend that gives its host as its name, and fails at paths with this end.
func (s *shop) unit(host, failsAt string) *http.Server {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(shopPort)))
	s.t.Must("start a backend", err)
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, failsAt) {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprintf(w, `{"name": %q}`, host)
	})}
	go func() { _ = server.Serve(listener) }() // until it is closed
	s.t.Cleanup(func() { server.Close() })
	return server
}

// get returns the zero reply if there is none.
func (s *shop) get(path string, headers ...string) testbed.Reply {
	reply, _ := testbed.Ask(s.client, http.MethodGet, shopURL+path, "", headers...)
	return reply
}

// during has clients ask without a pause while something happens, and counts the replies that are wrong.
func (s *shop) during(clients int, happen func(), wrong func(testbed.Reply) bool, headers ...string) (sent, harmed int) {
	var all, bad atomic.Int64
	var over atomic.Bool
	var asking sync.WaitGroup
	for range clients {
		asking.Go(func() {
			for ; !over.Load(); all.Add(1) {
				if wrong(s.get("/", headers...)) {
					bad.Add(1)
				}
			}
		})
	}
	defer over.Store(true) // also if happen gives up
	happen()
	over.Store(true)
	asking.Wait()
	return int(all.Load()), int(bad.Load())
}

func failed(reply testbed.Reply) bool { return reply.Status != http.StatusOK }

func lasting(d time.Duration) func() { return func() { time.Sleep(d) } }

func (s *shop) slowAccept() (sent, harmed int) {
	s.serve(traefikcfg.Route{}, testbed.StartHesitant(s.t, "a", shopPort).Host, testbed.StartHesitant(s.t, "b", shopPort).Host)
	return s.during(lossClients, lasting(4*time.Second), failed)
}

func (s *shop) restarts() (sent, harmed int) {
	var hosts []string
	var units []*http.Server
	for i := range 3 {
		hosts = append(hosts, testbed.Address(s.t))
		units = append(units, s.unit(hosts[i], "/bug"))
	}
	s.serve(traefikcfg.Route{}, hosts...)
	return s.during(2*lossClients, func() {
		for i, unit := range units {
			time.Sleep(time.Second)
			ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
			_ = unit.Shutdown(ctx) // It waits five seconds for a connection that was opened and never used.
			cancel()
			s.unit(hosts[i], "/bug")
		}
		time.Sleep(time.Second)
	}, failed)
}

// visit serves a sticky route. It returns the backend that a new visitor gets, and the visitor's cookie.
func (s *shop) visit() (home string, unit *http.Server, cookie string) {
	hosts := []string{testbed.Address(s.t), testbed.Address(s.t)}
	units := map[string]*http.Server{hosts[0]: s.unit(hosts[0], "/bug"), hosts[1]: s.unit(hosts[1], "/bug")}
	s.serve(traefikcfg.Route{Sticky: true}, hosts...)
	reply := s.get("/")
	cookie, _, _ = strings.Cut(reply.Header.Get("Set-Cookie"), ";")
	if failed(reply) || cookie == "" {
		s.t.Fatalf("cannot start a session: the answer is %d", reply.Status)
	}
	return reply.Echo.Name, units[reply.Echo.Name], "Cookie: " + cookie
}

func (s *shop) stickyErrors() (sent, harmed int) {
	home, _, cookie := s.visit()
	for range 10 {
		s.get("/bug", cookie)
	}
	return s.during(1, lasting(time.Second), func(reply testbed.Reply) bool { return reply.Echo.Name != home }, cookie)
}

func (s *shop) stickyDeath() (sent, harmed int) {
	_, unit, cookie := s.visit()
	unit.Close()
	return s.during(1, lasting(3*time.Second), failed, cookie)
}

func (s *shop) sickAfterReload() (sent, harmed int) {
	well, sick := testbed.Address(s.t), testbed.Address(s.t)
	s.unit(well, "/bug")
	s.unit(sick, "/ready")
	s.serve(traefikcfg.Route{HealthCheck: &state.HealthCheck{Path: "/ready"}}, well, sick)
	time.Sleep(2 * time.Second)
	s.config.Routes = append(s.config.Routes, traefikcfg.Route{Name: "lab-other"})
	s.traefik.Load(&s.config)
	time.Sleep(2 * time.Second)
	return s.during(1, lasting(time.Second), func(reply testbed.Reply) bool { return reply.Echo.Name != well })
}
