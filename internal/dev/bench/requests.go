package bench

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/dev/standalone"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

const (
	requestRounds  = 9
	requestClients = 16
	// requestsEach is how many requests each client makes in a round.
	requestsEach = 400
)

// A crowd is one Traefik with many routes, and what a request has cost it in each round.
type crowd struct {
	name             string
	routes, backends int
	hosts, flat      bool
	tls, scraped     bool

	traefik *testbed.Traefik
	trust   *tls.Config
	urls    []string
	costs   [][]time.Duration // by URL
}

// requests measures Traefik alone, with the configuration that the charm would give
// it. The crowds take turns, so that a busy moment of the machine falls on all alike.
func (b *bench) requests() error {
	return standalone.Run(b.ctx, func(t *standalone.T) {
		crowds := []*crowd{
			{name: "1 route", routes: 1, backends: 1},
			{name: "1 route with 2 backends", routes: 1, backends: 2},
			{name: "the same over TLS", routes: 1, backends: 2, tls: true},
			{name: "and with Prometheus related", routes: 1, backends: 2, tls: true, scraped: true},
			{name: "100 paths", routes: 100, backends: 1},
			{name: "1,000 paths", routes: 1000, backends: 1},
			{name: "1,000 hosts", routes: 1000, backends: 1, hosts: true},
			{name: "1,000 paths, not grouped", routes: 1000, backends: 1, flat: true},
		}
		first := testbed.StartHTTP(t, "first", 0)
		backends := []string{first.Host, testbed.StartHTTP(t, "second", first.Port).Host}
		for _, c := range crowds {
			c.start(t, backends, first.Port)
		}
		for range requestRounds {
			for _, c := range crowds {
				for i, url := range c.urls {
					c.costs[i] = append(c.costs[i], c.measure(t, url))
				}
			}
		}
		table := b.table("requests", "Traefik's CPU time for one request", "Routes", "CPU", "Against 1 route")
		for _, c := range crowds {
			table.row(c.name, microseconds(c.worst()), ratio(c.worst(), crowds[0].worst()))
		}
	})
}

func (c *crowd) start(t *standalone.T, backends []string, port int) {
	var config traefikcfg.Config
	c.traefik, config = testbed.NewTraefik(t, 3)
	config.Placeholder.Chain, config.Placeholder.Key = testca.New("nobody").Pair("placeholder.test")
	config.Process.Scraped = c.scraped
	if c.tls {
		c.trust = secure(t, &config, testca.NewKey())
	}
	if c.flat {
		config.Minor = 0
	}
	for i := range c.routes {
		route := traefikcfg.Route{Name: fmt.Sprintf("lab-app%04d", i), Backends: backends[:c.backends], Port: port}
		if c.hosts {
			route.Host, route.Path = route.Name+"."+config.Host, "/"
		}
		config.Routes = append(config.Routes, route)
	}
	c.traefik.Load(&config)
	// Traefik orders routers of one priority at random, so either may come later.
	for _, i := range slices.Compact([]int{0, c.routes - 1}) {
		c.urls, c.costs = append(c.urls, config.URL(&config.Routes[i], config.BaseURL())), append(c.costs, nil)
	}
}

// worst returns the median cost of the dearer URL.
func (c *crowd) worst() (cost time.Duration) {
	for _, costs := range c.costs {
		cost = max(cost, middle(costs))
	}
	return cost
}

func middle(costs []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(costs))[len(costs)/2]
}

func (c *crowd) measure(t *standalone.T, url string) time.Duration {
	client := c.traefik.Client("", c.trust)
	defer client.CloseIdleConnections()
	before := processorTime(t, c.traefik.PID())
	failures := make([]error, requestClients)
	var asking sync.WaitGroup
	for i := range failures {
		asking.Go(func() {
			for n := 0; n < requestsEach && failures[i] == nil; n++ {
				var reply testbed.Reply
				if reply, failures[i] = testbed.Ask(client, http.MethodGet, url, ""); failures[i] == nil && reply.Status != http.StatusOK {
					failures[i] = fmt.Errorf("it answers %d", reply.Status)
				}
			}
		})
	}
	asking.Wait()
	for _, err := range failures {
		t.Must("ask for "+url, err)
	}
	return (processorTime(t, c.traefik.PID()) - before) / (requestClients * requestsEach)
}

// processorTime returns what a process has used so far, in the kernel and out of it.
func processorTime(t *standalone.T, pid int) (used time.Duration) {
	const user, system, tick = 11, 12, 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	t.Must("read a process's times", err)
	for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[user : system+1] {
		ticks, err := strconv.Atoi(field)
		t.Must("read a process's times", err)
		used += time.Duration(ticks) * tick
	}
	return used
}
