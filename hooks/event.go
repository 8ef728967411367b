package hooks

import (
	"fmt"
	"strconv"
	"strings"

	charmhooks "github.com/juju/charm/v12/hooks"
)

// Kind is what an event is, less the endpoint, container or storage it names.
type Kind = charmhooks.Kind

// The kinds of event. A hook that Juju adds later has its own name as its kind.
const (
	Install       = charmhooks.Install
	Start         = charmhooks.Start
	ConfigChanged = charmhooks.ConfigChanged
	UpgradeCharm  = charmhooks.UpgradeCharm
	UpdateStatus  = charmhooks.UpdateStatus
	LeaderElected = charmhooks.LeaderElected
	Stop          = charmhooks.Stop
	Remove        = charmhooks.Remove
	Action        = charmhooks.Action

	RelationCreated  = charmhooks.RelationCreated
	RelationJoined   = charmhooks.RelationJoined
	RelationChanged  = charmhooks.RelationChanged
	RelationDeparted = charmhooks.RelationDeparted
	RelationBroken   = charmhooks.RelationBroken

	SecretChanged = charmhooks.SecretChanged
	SecretExpired = charmhooks.SecretExpired
	SecretRemove  = charmhooks.SecretRemove
	SecretRotate  = charmhooks.SecretRotate

	StorageAttached  = charmhooks.StorageAttached
	StorageDetaching = charmhooks.StorageDetaching

	PebbleReady        = charmhooks.PebbleReady
	PebbleCustomNotice = charmhooks.PebbleCustomNotice

	// Juju 3.6 sends these two, which juju/charm/v12 does not name.
	PebbleCheckFailed    Kind = "pebble-check-failed"
	PebbleCheckRecovered Kind = "pebble-check-recovered"
)

// Event is why a hook runs. Fields that do not apply to its kind are empty.
type Event struct {
	Kind Kind
	Name string // in full, such as "ingress-relation-changed"; for an action, its name

	Relation  Relation
	RemoteApp string // may be empty in relation-broken
	// RemoteUnit is empty in relation-changed when the application's bag changed.
	RemoteUnit Unit
	// DepartingUnit is who leaves in relation-departed: RemoteUnit, or our own unit.
	DepartingUnit Unit

	Container  string // of a Pebble event
	NoticeKey  string
	NoticeID   string
	NoticeType string
	CheckName  string // of pebble-check-failed and pebble-check-recovered

	SecretID    string
	SecretLabel string
	// SecretRevision is the one that secret-remove or secret-expired is about.
	SecretRevision int

	StorageID string // such as "data/0"
	ActionID  string // the number of the action's task
}

// scopedKinds are the kinds whose hooks are named "<subject>-<kind>".
var scopedKinds = [...]Kind{
	RelationCreated, RelationJoined, RelationChanged, RelationDeparted, RelationBroken,
	StorageAttached, StorageDetaching,
	PebbleReady, PebbleCustomNotice, PebbleCheckFailed, PebbleCheckRecovered,
}

func parseEvent(getenv func(string) string) (Event, error) {
	path := getenv("JUJU_DISPATCH_PATH")
	dir, name, _ := strings.Cut(path, "/")
	if name == "" || dir != "hooks" && dir != "actions" {
		return Event{}, fmt.Errorf("JUJU_DISPATCH_PATH is %q, not hooks/<name> or actions/<name>", path)
	}
	if dir == "actions" {
		return Event{Kind: Action, Name: name, ActionID: getenv("JUJU_ACTION_UUID")}, nil
	}
	event := Event{
		Kind:        Kind(name),
		Name:        name,
		Container:   getenv("JUJU_WORKLOAD_NAME"),
		NoticeKey:   getenv("JUJU_NOTICE_KEY"),
		NoticeID:    getenv("JUJU_NOTICE_ID"),
		NoticeType:  getenv("JUJU_NOTICE_TYPE"),
		CheckName:   getenv("JUJU_PEBBLE_CHECK_NAME"),
		StorageID:   getenv("JUJU_STORAGE_ID"),
		SecretID:    getenv("JUJU_SECRET_ID"),
		SecretLabel: getenv("JUJU_SECRET_LABEL"),
	}
	event.SecretRevision, _ = strconv.Atoi(getenv("JUJU_SECRET_REVISION")) // Most events have none.
	for _, kind := range scopedKinds {
		if strings.HasSuffix(name, "-"+string(kind)) {
			event.Kind = kind
		}
	}
	if !event.Kind.IsRelation() {
		return event, nil
	}
	event.RemoteApp = getenv("JUJU_REMOTE_APP")
	event.RemoteUnit = Unit(getenv("JUJU_REMOTE_UNIT"))
	event.DepartingUnit = Unit(getenv("JUJU_DEPARTING_UNIT"))
	var err error
	event.Relation, err = parseRelation(getenv("JUJU_RELATION_ID"))
	return event, err
}
