package harness

import (
	"strconv"

	"github.com/holdfast-ingress/holdfast/hooks"
)

// environment holds names and values in turn.
type environment []string

func (e environment) get(name string) string {
	for i := 0; i < len(e); i += 2 {
		if e[i] == name {
			return e[i+1]
		}
	}
	return ""
}

// getenv is the environment of a charm in this process.
func (c *hookContext) getenv(env environment) func(string) string {
	return func(name string) string {
		if value, set := c.unit.env[name]; set {
			return value
		}
		return env.get(name)
	}
}

// environment returns the variables that describe the unit and the event.
func (c *hookContext) environment() environment {
	u, h, name := c.unit, c.hook, c.hook.name()
	env := append(make(environment, 0, 26),
		"JUJU_VERSION", u.app.m.juju,
		"JUJU_UNIT_NAME", string(u.name), "JUJU_MODEL_NAME", u.app.model, "JUJU_MODEL_UUID", u.app.modelUUID)
	if u.charm.meta != nil {
		env = append(env, "JUJU_CHARM_DIR", u.charm.meta.dir)
	}
	if h.kind == hooks.Action {
		id := strconv.Itoa(len(u.app.m.runs))
		return append(env, "JUJU_DISPATCH_PATH", "actions/"+name, "JUJU_HOOK_NAME", "",
			"JUJU_ACTION_NAME", name, "JUJU_ACTION_UUID", id, "JUJU_ACTION_TAG", "action-"+id)
	}
	env = append(env, "JUJU_DISPATCH_PATH", "hooks/"+name, "JUJU_HOOK_NAME", name)
	switch h.kind {
	case hooks.PebbleReady:
		return append(env, "JUJU_WORKLOAD_NAME", h.subject)
	case hooks.PebbleCustomNotice:
		return append(env, "JUJU_WORKLOAD_NAME", h.subject,
			"JUJU_NOTICE_ID", strconv.Itoa(len(u.app.m.runs)), "JUJU_NOTICE_TYPE", "custom", "JUJU_NOTICE_KEY", h.detail)
	case hooks.PebbleCheckFailed, hooks.PebbleCheckRecovered:
		return append(env, "JUJU_WORKLOAD_NAME", h.subject, "JUJU_PEBBLE_CHECK_NAME", h.detail)
	case hooks.SecretChanged:
		return append(env, "JUJU_SECRET_ID", h.secret.uriFor(u), "JUJU_SECRET_LABEL", h.detail)
	case hooks.SecretRemove:
		return append(env, "JUJU_SECRET_ID", h.secret.uriFor(u), "JUJU_SECRET_LABEL", h.detail,
			"JUJU_SECRET_REVISION", strconv.Itoa(h.version))
	case hooks.StorageAttached, hooks.StorageDetaching:
		id := u.storageID(h.subject)
		return append(env, "JUJU_STORAGE_ID", id, "JUJU_STORAGE_KIND", "filesystem")
	default:
		return h.appendRelation(env)
	}
}

func (h hook) appendRelation(env environment) environment {
	mem := h.member
	if mem == nil {
		return env
	}
	app, unit := mem.end.other.alias, ""
	if h.kind == hooks.RelationBroken && mem.forgotApp {
		app = ""
	}
	if h.remote != nil {
		unit = h.remote.alias
	}
	env = append(env, "JUJU_RELATION", h.subject, "JUJU_RELATION_ID", mem.end.ref().String(),
		"JUJU_REMOTE_APP", app, "JUJU_REMOTE_UNIT", unit)
	if h.kind != hooks.RelationDeparted {
		return env
	}
	if mem.unit.life != Alive {
		unit = string(mem.unit.name)
	}
	return append(env, "JUJU_DEPARTING_UNIT", unit)
}
