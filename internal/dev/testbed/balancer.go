package testbed

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
)

// BalancerLag is how long a [Balancer] takes to act on a change of endpoints.
const BalancerLag = 2 * time.Second

// Balancer stands for a load balancer in front of a Service. It picks among the
// pods that were its ready endpoints a moment ago.
type Balancer struct {
	mu      sync.Mutex
	history []endpoints // the oldest first, which is the one in effect
	turn    int
}

type endpoints struct {
	seen time.Time
	pods []*Pod
}

// Balancer follows a Service until the test ends.
func (k *Kubelet) Balancer(service string) *Balancer {
	b, pods := new(Balancer), map[string]*Pod{}
	for _, p := range k.pods {
		pods[p.path()] = p.Pod
	}
	path := k.path("discovery.k8s.io/v1", "endpointslices?labelSelector=kubernetes.io/service-name="+service)
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			var list discoveryv1.EndpointSliceList
			if k.ns.cluster.do(Trusted, http.MethodGet, path, nil, &list) != nil {
				continue // A load balancer goes on with what it knows.
			}
			var ready []*Pod
			for _, slice := range list.Items {
				for _, e := range slice.Endpoints {
					if e.Conditions.Ready != nil && *e.Conditions.Ready {
						ready = append(ready, pods["pods/"+e.TargetRef.Name])
					}
				}
			}
			b.learn(ready)
		}
	})
	k.ns.t.Cleanup(func() {
		cancel()
		following.Wait()
	})
	return b
}

func (b *Balancer) learn(ready []*Pod) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.history = append(b.history, endpoints{time.Now(), ready})
	for len(b.history) > 1 && time.Since(b.history[1].seen) >= BalancerLag {
		b.history = b.history[1:]
	}
}

// Endpoints returns the pods that get traffic.
func (b *Balancer) Endpoints() []*Pod {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.history) == 0 {
		return nil
	}
	return slices.Clone(b.history[0].pods)
}

// Pick returns the pod for a new connection.
func (b *Balancer) Pick() (*Pod, error) {
	pods := b.Endpoints()
	if len(pods) == 0 {
		return nil, errors.New("the Service has no endpoint")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.turn++
	return pods[b.turn%len(pods)], nil
}
