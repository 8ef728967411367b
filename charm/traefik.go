package charm

import (
	"github.com/holdfast-ingress/holdfast/charm/internal/watcher"
	"github.com/holdfast-ingress/holdfast/charm/internal/workload"
)

// syncTraefik reports whether Traefik now has the configuration, and whether
// it has yet to be seen running with it.
func (p *pass) syncTraefik() (synced, unsure bool) {
	last := p.memory.Synced
	p.memory.Synced = workload.Mark{}
	if p.traefik == nil {
		return false, false
	}
	mark, unsure, err := p.writeTraefik(last)
	if err != nil {
		p.wait(err)
		return false, false
	}
	p.memory.Synced = mark
	if err := p.traefik.Ensure(p.pod.MetricsFile(), p.metrics()); err != nil {
		p.wait(err)
	}
	return true, unsure
}

func (p *pass) writeTraefik(last workload.Mark) (_ workload.Mark, unsure bool, _ error) {
	// The address is left out of the backup, since Kubernetes has it.
	backup := p.shared()
	backup.address = address{}
	if err := p.book.Share(memoName, backup); err != nil {
		return last, false, err
	}
	accepted, err := p.book.Snapshot()
	if err != nil {
		return last, false, err
	}
	if cas := p.telemetryCAs(); len(cas) > 0 || p.thorough() {
		if err := p.traefik.Ensure(p.pod.TrustFile(), cas); err != nil {
			p.wait(err) // routes do not depend on it
		}
	}
	return p.traefik.Sync(&p.config, workload.Notes{Accepted: accepted, Secrets: p.secrets}, p.surroundings(), last)
}

func (p *pass) surroundings() workload.Surroundings {
	watched := p.hook.Unit.App()
	if p.serviceOff() {
		watched = ""
	}
	return workload.Surroundings{Topology: p.topology(), LokiURLs: p.lokiURLs, WatcherEnv: watcher.Env(p.hook.Model, watched)}
}
