package keeper

import (
	"errors"
	"fmt"
	"time"

	"github.com/holdfast-ingress/holdfast/charm/internal/supervisor"
	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// refusedError is Traefik's reason for not loading the dynamic file.
type refusedError string

func (r refusedError) Error() string {
	return "cannot load the new routes, so the old ones stay: " + string(r)
}

// errLoading is for a Traefik that is slow, and not hung.
var errLoading = errors.New("waiting for Traefik, which is still loading the routes")

// loadTime is several times what Traefik takes over routes of this size.
func (t *Traefik) loadTime() time.Duration { return time.Duration(t.size) * 5 * time.Microsecond }

// refusal returns why a scratch Traefik refuses the configuration, if it does.
func (t *Traefik) refusal() error {
	config := *t.config
	config.UsersFile = ""                         // It may not be written yet.
	if reason, _ := t.Try(config); reason != "" { // No verdict is no refusal.
		return refusedError(quote.Line(reason, 250))
	}
	return nil
}

// confirm waits until Traefik's API shows what was written. again says that an earlier
// hook waited for the same in vain.
func (t *Traefik) confirm(static []byte, again bool) error {
	patience := 4*time.Second + t.loadTime()
	_, err := t.API(t.receipt, patience)
	if err == nil {
		return nil
	}
	// A new Traefik mends one that hangs or has gone deaf, but not a file that it refuses.
	if err := t.refusal(); err != nil {
		return err
	}
	const window = time.Second
	if err := t.ask(supervisor.Order{}, 0); err != nil {
		return err
	}
	before := t.status.CPU
	if _, err = t.API(t.receipt, window); err == nil {
		return nil
	}
	// If Traefik is using CPU it may still be loading, so wait one more hook. Traffic also
	// uses CPU, so the second time, replace it.
	if t.ask(supervisor.Order{}, 0) == nil && t.status.CPU-before >= window/10 && !again {
		return errLoading
	}
	if err := t.handOver(static, true); err != nil {
		return err
	}
	if _, err = t.API(t.receipt, patience); err != nil {
		return fmt.Errorf("cannot see the routes in Traefik: %w", err)
	}
	return nil
}
