package site

import (
	"errors"

	"gopkg.in/yaml.v3"
)

// errorPage is the key of the route whose pages stand in for a 502, 503 or 504.
type errorPage string

func (e *errorPage) parse(node *yaml.Node) error {
	if *e = errorPage(Key(scalar(node))); isNone(node) {
		*e = none
	} else if !isKey(string(*e)) {
		return expected("another route's <model>-<name>", scalar(node))
	}
	return nil
}

func (e errorPage) check(key string, _ *checking) error {
	if string(e) == key {
		return errors.New("it names the route itself, which has no page to give when it is down")
	}
	return nil
}

func (errorPage) scope() scope { return httpRoutes | defaults | subPaths }

func (e errorPage) render(d *draft) {
	switch pages := d.byKey[string(e)]; {
	case e == none, string(e) == d.Key:
		d.route.ErrorPages = ""
	case pages == nil:
		d.note("error_page: %s is not an HTTP route that is served", e)
	default:
		d.route.ErrorPages = pages.Name
	}
}

func (e errorPage) String() string { return string(e) }
