package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/flowyaml"
	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

// This file has all that the supervisor does with the file of routes.

// routesLink leads to the directory of the routes' file. Traefik watches that
// directory, but reads through the link, so without the link it keeps the routes
// that it has. Routes that are written for its successor may not suit it.
func (t *traefik) routesLink() string { return filepath.Join(t.dir, "routes") }

func (t *traefik) routesFile() string { return t.static.Providers.File.Filename }

func (t *traefik) linkRoutes() error { return os.Symlink(filepath.Dir(t.routesFile()), t.routesLink()) }

// freezeRoutes has a Traefik keep the routes that are in the file now.
func (t *traefik) freezeRoutes() {
	if t.frozen == nil {
		t.frozen = readRoutes(t.routesFile())
		os.Remove(t.routesLink())
	}
}

// thawRoutes has it load the routes' file again, and follow it from then on.
func (t *traefik) thawRoutes() {
	if t.frozen != nil && t.linkRoutes() == nil {
		t.frozen = nil
		_ = os.Chtimes(t.routesFile(), time.Time{}, time.Now()) // Whoever writes a lost file again wakes it too.
	}
}

// outdated reports whether the file has been replaced since a Traefik's routes were frozen.
func (t *traefik) outdated() bool {
	now, err := os.Stat(t.routesFile())
	return err == nil && (!os.SameFile(now, t.frozen.file) || !now.ModTime().Equal(t.frozen.file.ModTime()))
}

// routes is the file at one moment. It is empty if the file was lost.
type routes struct {
	file os.FileInfo
	text []byte // JSON, without the comments before it
}

func readRoutes(name string) *routes {
	file, _ := os.Stat(name)
	text, _ := os.ReadFile(name)
	for bytes.HasPrefix(text, []byte("#")) {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return &routes{file, text}
}

// rawEntryPoints returns the entry points that have a TCP router without TLS.
func (r *routes) rawEntryPoints() (names []string, _ error) {
	var config struct {
		TCP struct{ Routers map[string]schema.Router }
	}
	err := json.Unmarshal(r.text, &config)
	for _, router := range config.TCP.Routers {
		if router.TLS == nil {
			names = append(names, router.EntryPoints...)
		}
	}
	return names, err
}

// partingMiddleware is the name of the middleware that [routes.parting] adds.
const partingMiddleware = schema.OwnPrefix + "parting"

// parting returns the same routes with "Connection: close" on every response. Go's server
// then ends an HTTP/1 connection after that response, and sends GOAWAY on an HTTP/2 one.
func (r *routes) parting() ([]byte, error) {
	var config map[string]map[string]json.RawMessage
	var routers map[string]*schema.Router
	var middlewares map[string]json.RawMessage
	err := json.Unmarshal(r.text, &config)
	web := config["http"]
	if err == nil && web["routers"] == nil {
		return nil, errors.New("it has no HTTP route")
	}
	err = errors.Join(err, json.Unmarshal(web["routers"], &routers), json.Unmarshal(web["middlewares"], &middlewares))
	if err != nil {
		return nil, err
	}
	middlewares[partingMiddleware] = json.RawMessage(`{"headers":{"customResponseHeaders":{"Connection":"close"}}}`)
	for _, router := range routers {
		if len(router.ParentRefs) == 0 { // A child's requests pass its parent's middlewares.
			router.Middlewares = slices.Insert(router.Middlewares, 0, partingMiddleware)
		}
	}
	var routersErr, middlewaresErr error
	web["routers"], routersErr = flowyaml.Marshal(routers)
	web["middlewares"], middlewaresErr = flowyaml.Marshal(middlewares)
	text, err := flowyaml.Marshal(config)
	return traefikcfg.Literal(text), errors.Join(routersErr, middlewaresErr, err)
}
