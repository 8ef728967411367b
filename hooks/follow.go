package hooks

import (
	"encoding/json"
	"maps"
	"slices"
)

// Juju tells of each change on a relation once. A library that remembers what it
// was told goes stale if the charm returns early in that hook, and cannot know
// it, since it was not called. So it follows its endpoints, and Dispatch notes the
// hooks that it missed.

// followKey is the key of unit state that lists the followed endpoints, each with
// whether a hook was missed there.
const followKey = "hooks.followed"

// followedEndpoints is a value of followKey, and what it decodes to.
type followedEndpoints struct {
	text   string
	missed map[string]bool
}

// Dispatch runs charm, and then notes whether a library missed this hook: see
// [Hook.Follow]. [Main] calls it, as a stand-in for Juju should.
func (h *Hook) Dispatch(charm func(*Hook) error) error {
	h.Abort(charm(h))
	if h.aborted != nil {
		return h.aborted
	}
	event := h.Event
	if event.Kind != UpgradeCharm && (!event.Kind.IsRelation() || slices.Contains(h.followed, event.Relation.Endpoint)) {
		return nil
	}
	return h.editFollowed(func(missed map[string]bool) {
		for endpoint := range missed {
			if !slices.Contains(h.followed, endpoint) && (event.Kind == UpgradeCharm || endpoint == event.Relation.Endpoint) {
				missed[endpoint] = true
			}
		}
	})
}

// Follow is for a library to say that it is up to date with these endpoints. From
// then on, if one of their hooks or upgrade-charm ends without that call,
// [Hook.Missed] says so. Package relation calls both for you.
func (h *Hook) Follow(endpoints ...string) error {
	h.followed = append(h.followed, endpoints...)
	return h.editFollowed(func(missed map[string]bool) {
		for _, endpoint := range endpoints {
			missed[endpoint] = false
		}
	})
}

// Missed reports whether a hook of an endpoint has gone by since [Hook.Follow] was
// last called for it, or it never was.
func (h *Hook) Missed(endpoint string) (bool, error) {
	missed, err := h.readFollowed()
	gap, followed := missed[endpoint]
	return gap || !followed, err
}

// readFollowed is called for each endpoint, so it decodes a value only once. The caller must not change the map.
func (h *Hook) readFollowed() (map[string]bool, error) {
	if err := h.loadState(); err != nil {
		return nil, err
	}
	if text := h.state[followKey]; text != h.missed.text {
		h.missed = followedEndpoints{text: text}
		if json.Unmarshal([]byte(text), &h.missed.missed) != nil {
			h.missed.missed = nil
		}
	}
	return h.missed.missed, nil
}

func (h *Hook) editFollowed(edit func(missed map[string]bool)) error {
	before, err := h.readFollowed()
	if err != nil {
		return err
	}
	missed := map[string]bool{}
	maps.Copy(missed, before)
	if edit(missed); maps.Equal(before, missed) {
		return nil
	}
	text, _ := json.Marshal(missed) // A map of booleans cannot fail.
	return h.SetState(map[string]string{followKey: string(text)})
}
