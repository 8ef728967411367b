package ledger

// source is a place outside this unit's own state that says what is accepted.
type source string

const (
	fromMirror   source = "mirror"   // The leader writes it in the peer application bag.
	fromBackup   source = "backup"   // The caller keeps it outside Juju.
	fromHandover source = "handover" // A peer writes it in its unit bag, in answer to an asker.
)

// trust is the order of trust among the four places that keep accepted state. It
// returns the ruling that this hook goes by, or nil to go by unit state alone, and
// the replica's role in the light of what it found.
//
// The caller gives a mirror only if it may be another unit's work, and a backup
// only after state was lost. The handover costs a read for each peer, so it is a
// function.
func trust(r role, mirror, backup *ruling, handover func() *ruling) (*ruling, role) {
	// 1. The leader's mirror is the application's present word.
	if mirror != nil {
		return mirror, r
	}
	// 2. The backup is what this unit itself last served. One that a newcomer
	// made says only that the unit had yet to learn anything.
	if backup != nil {
		if !backup.Asking {
			return backup, r
		}
		r = r.next(arrived)
	}
	// 3. A peer's handover stands in for the mirror that nobody wrote in time.
	if r == asker {
		return handover(), r
	}
	// 4. Otherwise unit state is all that there is.
	return nil, r
}

// consult settles which ruling this hook goes by. Once it has one, it keeps it.
func (l *Ledger) consult(mirror *ruling) {
	// Recovery ends when the backup has been looked at, even if the mirror outranks it.
	backup := l.readBackup()
	if l.ruling == nil {
		l.ruling, l.role = trust(l.role, mirror, backup, l.readHandover)
	}
}

// readBackup returns the caller's backup, if state was lost and there is one.
func (l *Ledger) readBackup() *ruling {
	if !l.head.Recovering {
		return nil
	}
	var snapshot map[string]string
	if l.opts.Backup != nil {
		var looked bool
		if snapshot, looked = l.opts.Backup(); !looked {
			return nil
		}
	}
	l.head.Recovering = false
	backup, _ := l.parseRuling(snapshot, fromBackup)
	return backup
}

// doubt treats a ledger of which a part is damaged as lost, but for the parts that
// can still be read.
func (l *Ledger) doubt() {
	if !l.Leaving() {
		l.depth, l.head.Recovering = resync, true
		l.consult(nil)
	}
}
