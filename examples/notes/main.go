// Notes is a whole web application's charm: ingress, PostgreSQL, a session key that all
// units share, a migration that runs once, TLS, metrics, logs and an action.
package main

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
	"github.com/holdfast-ingress/holdfast/relation/logging"
	"github.com/holdfast-ingress/holdfast/relation/metrics"
	"github.com/holdfast-ingress/holdfast/workload"
)

func main() { hooks.Main(charm) }

var charm = relation.Charm(relation.Options{Peers: "peers"}, notes)

// schemaVersion goes up with each image that needs a migration.
const schemaVersion = 1

type (
	options struct {
		Port int `json:"port" validate:"min=1,max=65534"`
	}
	// database is the answer on postgresql_client.
	database struct {
		Endpoints string                `json:"endpoints" validate:"hostname_port" want:"a host and a port"`
		User      relation.Secret[user] `json:"secret-user"`
	}
	user struct {
		Name     string `json:"username" validate:"required"`
		Password string `json:"password" validate:"min=8"`
	}
	// progress is what the leader tells its peers.
	progress struct {
		Migrated string `json:"migrated"`
	}
)

// notes runs in every hook. Each value that it gets is the last good one.
func notes(l *relation.Ledger) (status hooks.Status, err error) {
	h, app := l.Hook(), l.Hook().Unit.App()
	service := app + "-endpoints." + h.Model + ".svc.cluster.local"
	host := strings.ReplaceAll(string(h.Unit), "/", "-") + "." + service

	opts, errOptions := relation.Config[options](l)
	db, errDB := relation.Track(l, "database", relation.Interface[database, relation.None]{Name: "postgresql_client"})
	peers, errPeers := relation.Track(l, "peers", relation.Interface[progress, relation.None]{})
	sessionKey, errKey := l.SharedSecret("session-key")
	cert, tlsKey, errTLS := certificates.Require(l, "certificates", relation.UnitBag, host, service)
	loki, errLogs := logging.Require(l, "logging")
	if err := errors.Join(errOptions, errDB, errPeers, errKey, errTLS, errLogs); err != nil || opts == nil {
		return status, err
	}
	db.Publish(hooks.Bag{"database": app, "requested-secrets": `["username", "password"]`})

	request, job := relation.Request{Host: host, Port: opts.Port, StripPrefix: true}, metrics.Job{Port: opts.Port}
	env := map[string]string{"PORT": strconv.Itoa(opts.Port), "SESSION_KEY": sessionKey}
	if cert != nil {
		request.Scheme, job.ServerName, job.CA = relation.HTTPS, service, cert.CA
		env["TLS_CERTIFICATE"], env["TLS_KEY"] = cert.Chain, tlsKey
	}
	in, err := l.Require("ingress", request)
	err = errors.Join(err, h.SetPorts(env["PORT"]), metrics.Provide(l, "metrics-endpoint", metrics.Config{Charm: "notes", Jobs: []metrics.Job{job}}))
	if err != nil {
		return status, err
	}
	env["BASE_URL"] = in.URL
	status, err = serve(l, db, peers, env, loki)
	if err != nil {
		status = hooks.Waiting(err.Error()) // A later hook tries again.
	}
	if h.Event.Kind == hooks.Action {
		return status, purge(h, env)
	}
	return status, nil
}

// serve has the leader migrate each new database, and every unit run the server once it has.
func serve(l *relation.Ledger, db *relation.Endpoint[database, relation.None], peers *relation.Endpoint[progress, relation.None],
	env map[string]string, loki []string,
) (hooks.Status, error) {
	if db.App() == nil || env["SESSION_KEY"] == "" {
		return hooks.Waiting("waiting for a database"), nil
	}
	login, schema := db.App().User.Content, fmt.Sprint(schemaVersion, " on ", db.Remotes()[0].Relation)
	address := url.URL{Scheme: "postgres", User: url.UserPassword(login.Name, login.Password), Host: db.App().Endpoints, Path: l.Hook().Unit.App()}
	env["DATABASE_URL"] = address.String()
	c, err := workload.Connect(l.Hook(), "notes")
	switch {
	case err != nil:
	case peers.App() != nil && peers.App().Migrated == schema:
		server := workload.Service{Command: "notes serve", Startup: "enabled", Environment: env}
		err = errors.Join(c.AddLayer("notes", workload.Layer{Services: map[string]workload.Service{"notes": server}}), c.ForwardLogs(loki))
		return hooks.Active(env["BASE_URL"]), errors.Join(err, c.Replan())
	case l.Leader():
		_, err = c.Exec(workload.Command{Args: []string{"notes", "migrate"}, Environment: env})
		if err == nil {
			peers.Publish(hooks.Bag{"migrated": schema}) // That brings every unit a hook, this one included.
		}
	}
	return hooks.Maintenance("migrating the database"), err
}

// purge is the action of that name.
func purge(h *hooks.Hook, env map[string]string) error {
	var params struct {
		Days int `json:"days" validate:"min=1"`
	}
	c, err := workload.Connect(h, "notes")
	if err := errors.Join(err, h.ActionParams(&params)); err != nil {
		return h.FailAction(err.Error())
	}
	count, err := c.Exec(workload.Command{Args: []string{"notes", "purge", strconv.Itoa(params.Days)}, Environment: env})
	if err != nil {
		return h.FailAction(err.Error())
	}
	return h.SetActionResults(map[string]string{"purged": strings.TrimSpace(string(count))})
}
