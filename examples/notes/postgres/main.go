// Postgres provides postgresql_client: each requirer gets a database, and a user in a secret.
package main

import (
	"crypto/sha256"
	"fmt"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/workload"
)

type request struct {
	Database string `json:"database" validate:"max=63,printascii,ne=postgres,startsnotwith=template"`
}

type answer struct {
	Endpoints string                `json:"endpoints"`
	User      relation.Secret[user] `json:"secret-user"`
}

type user struct {
	Name     string `json:"username"`
	Password string `json:"password"`
}

func main() { hooks.Main(relation.Charm(relation.Options{}, postgres)) }

func postgres(l *relation.Ledger) (hooks.Status, error) {
	h := l.Hook()
	seed, err := l.SharedSecret("seed") // A new revision of it rotates every password.
	if seed == "" || err != nil {
		return hooks.Status{}, err
	}
	psql := func(r relation.Requirer[request], script string) error {
		c, err := workload.Connect(h, "postgres")
		if err == nil {
			args := []string{"psql", "-vON_ERROR_STOP=1", fmt.Sprint("-vuser=relation_", r.Relation.ID), "-vdb=" + r.Request.Database}
			_, err = c.Exec(workload.Command{Args: args, User: "postgres", Stdin: []byte(script)})
		}
		return err
	}
	return hooks.Status{}, relation.Serve(l, "database", relation.Service[request, answer]{
		Claims: func(r request) []relation.Claim { return []relation.Claim{{Kind: "database", Name: r.Database}} },
		Answer: func(r relation.Requirer[request]) (answer, error) {
			name := fmt.Sprint("relation_", r.Relation.ID)
			login := user{name, fmt.Sprintf("%x", sha256.Sum256([]byte(seed+name)))}
			return answer{h.Unit.App() + "-endpoints." + h.Model + ".svc:5432", relation.Secret[user]{Content: login}}, nil
		},
		Apply: func(r relation.Requirer[request], a answer) error {
			return psql(r, `SELECT format('CREATE ROLE %I', :'user') WHERE to_regrole(:'user') IS NULL \gexec
				SELECT format('CREATE DATABASE %I', :'db') WHERE :'db' NOT IN (SELECT datname FROM pg_database) \gexec
				ALTER DATABASE :"db" OWNER TO :"user"; ALTER ROLE :"user" LOGIN PASSWORD '`+a.User.Content.Password+`';`)
		},
		Gone: func(r relation.Requirer[request]) error {
			return psql(r, `SELECT format('ALTER ROLE %I NOLOGIN', :'user') WHERE to_regrole(:'user') IS NOT NULL \gexec`)
		},
	})
}
