package ledger

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRoleTransitions(t *testing.T) {
	all := [...]news{arrived, removed, staying, elected, briefed}
	for from, want := range map[role][len(all)]role{
		follower:    {newcomer, leaver, follower, leader, follower},
		leader:      {asker, leaver, leader, leader, leader},
		newcomer:    {newcomer, earlyLeaver, newcomer, asker, follower},
		asker:       {asker, earlyLeaver, asker, asker, leader},
		leaver:      {leaver, leaver, follower, leaver, leaver},
		earlyLeaver: {earlyLeaver, earlyLeaver, newcomer, earlyLeaver, earlyLeaver},
	} {
		for i, n := range all {
			assert.Equal(t, want[i], from.next(n), "%s, %s", from, n)
		}
	}
}

func TestARoleIsStoredWithoutLeadership(t *testing.T) {
	for r, want := range map[role]role{
		follower: follower, leader: follower, newcomer: newcomer, asker: newcomer, leaver: leaver, earlyLeaver: earlyLeaver,
	} {
		assert.Equal(t, want, r.stored().role(), r)
		assert.Equal(t, r != want, r.elected(), r)
	}
}

func TestOrderOfTrust(t *testing.T) {
	mirror, backup, handover := &ruling{source: fromMirror}, &ruling{source: fromBackup}, &ruling{source: fromHandover}
	unversed := &ruling{rulingHead: rulingHead{Asking: true}}
	for name, c := range map[string]struct {
		role           role
		mirror, backup *ruling
		want           *ruling
		becomes        role
	}{
		"the mirror comes first":                 {asker, mirror, backup, mirror, asker},
		"then the backup":                        {asker, nil, backup, backup, asker},
		"then the handover":                      {asker, nil, nil, handover, asker},
		"which is not for a newcomer":            {newcomer, nil, nil, nil, newcomer},
		"nor for a leader":                       {leader, nil, nil, nil, leader},
		"a newcomer's backup makes a newcomer":   {follower, nil, unversed, nil, newcomer},
		"or an asker, who looks for a handover":  {leader, nil, unversed, handover, asker},
		"unless there is a mirror to start from": {leader, mirror, unversed, mirror, leader},
	} {
		got, becomes := trust(c.role, c.mirror, c.backup, func() *ruling { return handover })
		assert.Equal(t, c.want, got, name)
		assert.Equal(t, c.becomes, becomes, name)
	}
}
