package main

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates/certificatestest"
	"github.com/holdfast-ingress/holdfast/relation/ingresstest"
	"github.com/holdfast-ingress/holdfast/workload"
	"github.com/holdfast-ingress/holdfast/workload/workloadtest"
)

// site is notes on two units. Its test gives it a database.
type site struct {
	*harness.Model
	app       *harness.App
	container *workloadtest.Fake
	commands  []string
}

func newSite(t *testing.T) *site {
	s := &site{Model: harness.NewModel(t, "lab"), container: workloadtest.New(t, "notes")}
	s.container.Exec = func(cmd workload.Command) ([]byte, error) {
		s.commands = append(s.commands, strings.Join(cmd.Args, " "))
		return []byte("7\n"), nil
	}
	s.app = s.Deploy("notes", charm, harness.CharmDir("."), harness.Units(2), s.container.Pods())
	return s
}

// env returns what the server has, once the model has settled.
func (s *site) env(unit int) map[string]string {
	s.Settle()
	return s.container.In(s.app.Unit(unit)).Plan().Services["notes"].Environment
}

func (s *site) password(unit int) string {
	address, _ := url.Parse(s.env(unit)["DATABASE_URL"])
	password, _ := address.User.Password()
	return password
}

// deployPostgres builds the provider in the folder below, and records what it has psql do.
func deployPostgres(t *testing.T, m *harness.Model) (_ *harness.App, scripts *[]string) {
	dir, server, scripts := t.TempDir(), workloadtest.New(t, "postgres"), new([]string)
	require.NoError(t, os.CopyFS(dir, os.DirFS("postgres")))
	out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s", "-o", filepath.Join(dir, "dispatch"), "./postgres").CombinedOutput()
	require.NoError(t, err, "%s", out)
	server.Exec = func(cmd workload.Command) ([]byte, error) {
		*scripts = append(*scripts, string(cmd.Stdin))
		return nil, nil
	}
	return m.DeployPacked("postgres", dir, server.Pods()), scripts
}

func TestNotesOnItsProviderThroughARotationAndABadPassword(t *testing.T) {
	s := newSite(t)
	postgres, scripts := deployPostgres(t, s.Model)
	lastScript := func() string { return (*scripts)[len(*scripts)-1] }
	rel := s.Relate("notes:database", "postgres:database")
	first := s.password(1)
	require.NotEmpty(t, first)
	assert.Contains(t, lastScript(), first)
	assert.Equal(t, s.env(0), s.env(1), "they share the database and the session key")

	postgres.Secret("seed").Set(map[string]string{"value": "another"})
	second := s.password(1)
	assert.NotEqual(t, first, second)
	assert.Contains(t, lastScript(), second)

	postgres.Secret(fmt.Sprintf("holdfast-answer/database:%d/secret-user", rel.ID())).Set(map[string]string{"username": "x", "password": "short"})
	s.app.Unit(1).Churn()
	assert.Equal(t, second, s.password(1))
	assert.Equal(t, []string{"notes"}, s.container.In(s.app.Unit(1)).Running())
	assert.Equal(t, hooks.Blocked("database:1 postgres: secret-user.password: expected at least 8 characters"), s.app.Unit(1).Status())
	assert.NotContains(t, fmt.Sprint(s.app.Unit(1).State()), second)
	assert.Equal(t, []string{"notes migrate"}, s.commands)

	rel.Remove()
	s.Settle()
	assert.Contains(t, lastScript(), "NOLOGIN")
}

func TestNotesServesTLSBehindIngressAndIsObserved(t *testing.T) {
	s := newSite(t)
	db := s.Deploy("db", nil)
	login := db.AddSecret("login", map[string]string{"username": "notes", "password": "p@ss/word"})
	login.Grant(s.app)
	s.Relate("notes:database", "db:database").SetAppBag(db, harness.Bag{"endpoints": "db.test:5432", "secret-user": login.URI()})
	edge, ca := ingresstest.DeployProxy(s.Model, "edge"), certificatestest.DeployAuthority(s.Model, "ca")
	s.Relate("notes:ingress", "edge:ingress")
	s.Relate("notes:certificates", "ca:certificates")
	cos := s.Deploy("cos", nil)
	scrape, logs := s.Relate("notes:metrics-endpoint", "cos:metrics"), s.Relate("notes:logging", "cos:logging")
	logs.SetUnitBag(cos.Unit(0), harness.Bag{"endpoint": `{"url": "http://loki.test/push"}`})

	assert.Equal(t, "p@ss/word", s.password(0))
	assert.NotEqual(t, s.env(0)["TLS_KEY"], s.env(1)["TLS_KEY"])
	assert.Equal(t, relation.HTTPS, edge.Routes()[0].Scheme)
	assert.Contains(t, scrape.AppBag(s.app)["scrape_jobs"], strings.Split(ca.PEM, "\n")[1])
	unit := s.app.Unit(1)
	assert.Equal(t, hooks.Active("https://edge.test/lab-notes"), unit.Status())

	forwarded := func() (all []string) {
		for _, target := range s.container.In(unit).Plan().LogTargets {
			all = append(all, fmt.Sprint(target.Location, target.Services, target.Labels["juju_unit"]))
		}
		return all
	}
	assert.Equal(t, []string{"http://loki.test/push[all]notes/1"}, forwarded())
	logs.Remove()
	s.app.Configure(harness.Config{"port": 9090})
	s.Settle()
	assert.Equal(t, []string{"http://loki.test/push[-all]notes/1"}, forwarded())
	assert.Equal(t, []string{"9090/tcp"}, unit.Ports())

	assert.Equal(t, map[string]string{"purged": "7"}, unit.RunAction("purge", harness.Params{"days": 30}).Results)
	assert.ErrorContains(t, unit.RunAction("purge", harness.Params{"days": 0}).Err, "days: expected at least 1")
	assert.Equal(t, []string{"notes migrate", "notes purge 30"}, s.commands)
}
