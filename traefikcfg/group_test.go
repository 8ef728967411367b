package traefikcfg_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
	"github.com/holdfast-ingress/holdfast/internal/dev/traefiktest"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// parents returns the parent of each router that has one.
func parents(t *testing.T, c *traefikcfg.Config) map[string]string {
	t.Helper()
	file, _, err := c.Dynamic()
	require.NoError(t, err)
	var loaded struct {
		HTTP struct {
			Routers map[string]struct{ ParentRefs []string }
		}
	}
	require.NoError(t, json.Unmarshal(file, &loaded))
	found := map[string]string{}
	for name, r := range loaded.HTTP.Routers {
		if len(r.ParentRefs) > 0 {
			found[name] = strings.Join(r.ParentRefs, " ")
		}
	}
	return found
}

func TestANewRouteRegroupsNoOther(t *testing.T) {
	c := traefiktest.Secured(traefiktest.Proxy())
	c.Minor = 6
	grow := func(size int) map[string]string {
		for i := len(c.Routes); i < size; i++ {
			r := traefikcfg.Route{Name: fmt.Sprint("lab-app", i)}
			if i%2 == 0 {
				r.Host, r.Path = r.Name+".test", "/"
			}
			c.Routes = append(c.Routes, r)
		}
		return parents(t, c)
	}
	before := grow(200)
	assert.Len(t, before, 2*200, "each has a plain and a TLS router, under its own name")
	assert.Contains(t, before, "juju-lab-app7-router-tls")
	assert.Subset(t, grow(1000), before)

	c.Minor = 5
	assert.Empty(t, parents(t, c))
}

// model is a random set of routes and tenants, whose names are made to resemble each other.
type model struct {
	*running
	*rand.Rand
	hosts, paths []string
}

func pick[T any](m *model, choices ...T) T { return choices[m.IntN(len(choices))] }

func (m *model) segment() string {
	return pick(m, "a", "a-1", "a.b", "axb", "ab", "A") + pick(m, "", "", "0", "1", "10", "-2", "~", "_3", "4", "5")
}

func (m *model) path() string {
	if len(m.paths) > 0 && m.IntN(3) == 0 {
		return pick(m, m.paths...) + "/" + m.segment()
	}
	return "/" + m.segment()
}

// marked has every reply that a route or tenant gives say whose it is.
func marked(name string) traefikcfg.Guard {
	mark := map[string]any{"headers": map[string]any{"customResponseHeaders": map[string]string{"Taken-By": name}}}
	return traefikcfg.Guard{Before: []traefikcfg.Middleware{{Name: name, Definition: mark}}}
}

func (m *model) fill() {
	m.Routes, m.Tenants, m.paths, m.hosts = nil, nil, nil, nil
	for i := range 30 {
		m.hosts = append(m.hosts, fmt.Sprint(pick(m, "s", "s-", "x.s"), i, ".test"))
	}
	clients, taken := testca.New("clients").PEM, map[string]bool{}
	for len(m.Routes) < 200 {
		name := fmt.Sprint("lab-app", len(m.Routes))
		r := traefikcfg.Route{Name: name, Path: pick(m, m.path(), m.path(), m.path(), "/"), Shared: m.IntN(2) == 0, Guard: marked(name)}
		if m.IntN(4) == 0 {
			if r.Host = pick(m, m.hosts...); m.IntN(3) == 0 {
				r.Aliases = []string{pick(m, m.hosts...)}
			}
		}
		switch m.IntN(20) {
		case 0:
			r.Guard.ClientCA = clients
		case 1, 2:
			r.Guard.Allow = []string{"192.0.2.0/24", trustedProxy + "/32"}
		case 3, 4:
			r.Guard.BasicAuth = true
		}
		free := true
		for _, host := range append([]string{r.Host}, r.Aliases...) {
			free, taken[host+r.Path] = free && !taken[host+r.Path], true
		}
		if free && (r.Host != "" || r.Path != "/" || m.IntN(20) == 0) {
			m.Routes, m.paths = append(m.Routes, r), append(m.paths, strings.TrimSuffix(r.Path, "/"))
		}
	}
	for i := range 25 {
		path := fmt.Sprint(pick(m, m.paths...), "/t", i)
		rule := pick(m, "PathPrefix('"+path+"')", "Host('"+pick(m, m.hosts...)+"') && PathPrefix('"+path+"')", "PathRegexp('t"+fmt.Sprint(i)+"$')")
		if i == 0 && m.IntN(2) == 0 {
			rule = "PathPrefix('/')"
		}
		// Traefik picks at random between equal priorities.
		own := traefiktest.Tenant(m.T, fmt.Sprintf(`http: {routers: {r: {service: s, entryPoints: [web], priority: %d, rule: %q}}, services: {s: {loadBalancer: {servers: []}}}}`, 100+i, rule), "")
		own.Name = fmt.Sprint("tenant", i)
		own.App, own.Guard = own.Name, marked(own.Name)
		m.Tenants, m.paths = append(m.Tenants, own.Tenant), append(m.paths, path)
	}
}

type question struct{ url, host string }

func (m *model) question() question {
	host := pick(m, "gw.test", "gw.test", pick(m, m.hosts...), pick(m, m.hosts...), "other.test")
	path := pick(m, pick(m, m.paths...), pick(m, m.paths...), m.path()) + pick(m, "", "", "/", "/x", "x", "%2Fx", "/../a", "//", "%0A", "/%0A", "/%FF", "?q")
	if m.IntN(20) == 0 {
		path = "/.well-known/acme-challenge/token"
	}
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	return question{
		url:  pick(m, "http://"+host+":8080", "https://"+host+":8443", "http://"+host+":8081") + path,
		host: pick(m, host, host, host, strings.ToUpper(host), host+".", host+":1", pick(m, m.hosts...)),
	}
}

func (m *model) answers(questions []question) (answers []string) {
	m.Load(&m.Config)
	client := m.Client(trustedProxy, m.trust)
	defer client.CloseIdleConnections()
	for i, q := range questions {
		headers := []string{"Host: " + q.host, "X-Forwarded-Proto: https", "X-Forwarded-For: 203.0.113.7"}
		reply, err := testbed.Ask(client, http.MethodGet, q.url, "", headers[:1+i%3]...)
		answers = append(answers, fmt.Sprint(q, " ", reply.Status, " ", reply.Header.Get("Taken-By"), " ", err != nil))
	}
	return answers
}

func TestGroupingChangesNoRequestsRoute(t *testing.T) {
	t.Parallel()
	m := model{running: start(t, 3)}
	m.TrustedProxies, m.Users, m.AlsoHTTP = []string{trustedProxy + "/32"}, []string{user}, []int{8081}
	for seed := range uint64(4) {
		m.Rand = rand.New(rand.NewPCG(seed, 0))
		m.fill()
		if m.Certificates = nil; seed > 0 {
			m.secure(append(m.hosts, "other.test")...)
		}
		questions := make([]question, 1500)
		for i := range questions {
			questions[i] = m.question()
		}
		m.Minor = 5
		flat := m.answers(questions)
		m.Minor = 7
		require.Greater(t, len(parents(t, &m.Config)), 100)
		grouped := m.answers(questions)

		takers := map[string]bool{}
		for i := range flat {
			require.Equal(t, flat[i], grouped[i], "seed %d", seed)
			takers[strings.Split(flat[i], " ")[3]] = true
		}
		assert.Greater(t, len(takers), 80, "the questions reach many routes")
	}
}
