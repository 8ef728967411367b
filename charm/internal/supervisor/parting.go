package supervisor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/poll"
)

// Told to finish, Traefik closes its idle connections at once, and a request that is on
// its way to one of them is lost. So an old Traefik first parts with its keep-alive
// clients: it ends each connection after a response, and the client's next one is the
// new Traefik's.

// startParting sets that going for a Traefik that has just been retired.
func (s *supervisor) startParting(t *traefik) {
	last := *t.frozen
	t.frozen.text = nil // It may be megabytes, and the Traefik may stay for a day.
	all, err := t.census()
	if t.api == nil || err == nil && !all.hasWebClients() {
		return
	}
	t.parting = true
	go func() {
		ctx, cancel := context.WithTimeout(t.life, s.part)
		defer cancel()
		err := t.loadParting(ctx, &last)
		if err == nil {
			poll.Sleep(t.life, s.grace)
		}
		s.news <- news{from: t, parted: true, failure: err}
	}()
}

// loadParting has a Traefik load its last routes in their parting form.
func (t *traefik) loadParting(ctx context.Context, last *routes) error {
	text, err := last.parting()
	if err != nil {
		return err
	}
	// With no link afterwards, Traefik does not parse this file again at each change of the real one.
	dir := t.routesLink()
	defer os.RemoveAll(dir)
	err = errors.Join(os.Mkdir(dir+".new", 0o700),
		os.WriteFile(filepath.Join(dir+".new", filepath.Base(t.routesFile())), text, 0o600), os.Rename(dir+".new", dir))
	if err != nil {
		return err
	}
	t.signal(syscall.SIGHUP)
	if !t.scout(ctx, partingMiddleware) {
		return errors.New("it did not load its routes again in time")
	}
	return nil
}

// mayBeDismissed reports whether a retired Traefik has had time for its clients. In a
// hurry that is only the time for the busy ones to leave, and for new ones to speak.
func (s *supervisor) mayBeDismissed(t *traefik, hurry bool, now time.Time) bool {
	age, wait := now.Sub(t.retired), s.linger
	if hurry {
		wait = s.grace
	}
	return !t.parting && age >= wait && (age >= s.settle || !t.hasQueue())
}
