package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/holdfast-ingress/holdfast/internal/ident"
)

// Unit is the name of a unit, such as "shop/0". Its method App returns "shop".
type Unit = ident.Unit

// Hook is one run of a hook or an action. It is not safe for concurrent use.
type Hook struct {
	Event     Event
	Unit      Unit   // the unit that runs the hook
	Model     string // the name of its model
	ModelUUID string
	CharmDir  string
	// JujuVersion is the agent's, such as "3.6.9".
	JujuVersion string

	getenv   func(string) string
	tools    Tools
	state    map[string]string // nil until it is first read
	followed []string          // the endpoints given to Follow in this hook
	missed   followedEndpoints
	calls    map[string]int // by tool
	aborted  error
}

// Main runs charm for the event in the process's environment, and exits with
// status 1 if it fails. It is the whole of a charm's main function.
func Main(charm func(*Hook) error) {
	h, err := New(os.Getenv, commands{})
	if err == nil {
		err = h.Dispatch(charm)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// New returns the hook that the environment describes, with its hook tools
// answered by tools. Charms call [Main]; New is for stand-ins of Juju.
func New(getenv func(string) string, tools Tools) (*Hook, error) {
	event, err := parseEvent(getenv)
	if err != nil {
		return nil, fmt.Errorf("cannot identify the event: %w", err)
	}
	unit := Unit(getenv("JUJU_UNIT_NAME"))
	if unit == "" {
		return nil, errors.New("cannot identify the unit: JUJU_UNIT_NAME is not set")
	}
	return &Hook{
		Event:       event,
		Unit:        unit,
		Model:       getenv("JUJU_MODEL_NAME"),
		ModelUUID:   getenv("JUJU_MODEL_UUID"),
		CharmDir:    getenv("JUJU_CHARM_DIR"),
		JujuVersion: getenv("JUJU_VERSION"),
		getenv:      getenv,
		tools:       tools,
		calls:       map[string]int{},
	}, nil
}

// Getenv returns a variable of the hook's environment, such as
// JUJU_CHARM_HTTPS_PROXY. Unlike [os.Getenv], it also works under the harness.
func (h *Hook) Getenv(name string) string { return h.getenv(name) }

// Abort has the hook fail with err once the charm returns, whatever the charm returns. It is for
// a library's function that has no error of its own to return. The first error counts.
func (h *Hook) Abort(err error) { h.aborted = cmp.Or(h.aborted, err) }

// Err returns the error that was given to [Hook.Abort], or nil.
func (h *Hook) Err() error { return h.aborted }
