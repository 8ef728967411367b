package simulation

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// simSight is a case in which an invariant has something to say. Most apply only
// under conditions, and would pass for ever if no history met them.
type simSight string

const (
	simSawHeld             simSight = "a route held through invalid data"
	simSawHeldByNewReplica simSight = "a held route on a new replica"
	simSawHeldCertificate  simSight = "a held certificate"
	simSawClash            simSight = "a contested claim"
	simSawDyingLeader      simSight = "a dying leader"
	simSawNoAddress        simSight = "a Service with no address"
	simSawAllow            simSight = "a route that needs an allow list"
	simSawBasic            simSight = "a route that needs a password"
	simSawAdopted          simSight = "a route adopted from traefik-k8s"
	simSawFailedTool       simSight = "a hook tool that fails"
	simSawRenewal          simSight = "a certificate due for renewal"
	simSawRefusal          simSight = "a name that the authority refuses"
	simSawDelay            simSight = "a name that the authority has not answered for"
	simSawSiteMove         simSight = "a route that moves to a certified host"
	simSawLostKey          simSight = "a unit that has lost its key"
	simSawUpstream         simSight = "a URL behind an upstream"
	simSawMore             simSight = "more problems than a status names"
	simSawForward          simSight = "a route that needs forward-auth"
	simSawProviderGone     simSight = "a route that is closed while forward auth has no provider"
	simSawKeptCertificate  simSight = "a certificate whose authority has gone"
	simSawPasswordWaits    simSight = "a password that waits for TLS"
	simSawBypass           simSight = "a TCP route to a port that is behind authentication"
	simSawImpostor         simSight = "another model's application that names one of ours"
	simSawGuestsTenant     simSight = "a guard on another model's tenant"
)

func (s *simulation) saw(sight simSight, seen bool) {
	if seen {
		s.seen[sight] = true
	}
}

// simReach counts the histories that met each case.
type simReach struct {
	mu               sync.Mutex
	histories, hooks int
	met              map[simSight]int
}

func (r *simReach) add(s *simulation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.met == nil {
		r.met = map[simSight]int{}
	}
	r.histories++
	r.hooks += len(s.model.Runs())
	for sight := range s.seen {
		r.met[sight]++
	}
}

// check expects each case in every two thousand histories, and once in a run however short.
func (r *simReach) check(t *testing.T) {
	if t.Failed() {
		return
	}
	t.Logf("%d histories, %d hooks", r.histories, r.hooks)
	sights := []simSight{
		simSawHeld, simSawHeldByNewReplica, simSawHeldCertificate, simSawClash, simSawDyingLeader,
		simSawNoAddress, simSawAllow, simSawBasic, simSawForward, simSawAdopted, simSawFailedTool,
		simSawRenewal, simSawLostKey, simSawUpstream, simSawMore, simSawRefusal, simSawDelay, simSawSiteMove,
		simSawProviderGone, simSawKeptCertificate, simSawPasswordWaits, simSawBypass, simSawImpostor, simSawGuestsTenant,
	}
	for _, kind := range simMoveKinds {
		for _, fault := range simMoveFaults {
			sights = append(sights, simSawMove(kind, fault))
		}
	}
	for _, sight := range sights {
		t.Logf("%6d with %s", r.met[sight], sight)
		assert.GreaterOrEqual(t, r.met[sight], max(1, r.histories/2000), "too few histories have %s", sight)
	}
}
