// Package fleet reads and changes what Kubernetes has for the proxy's own pods: their
// labels, Juju's StatefulSet, a PodDisruptionBudget, and a Lease for taking turns.
//
// Juju patches its StatefulSet and leaves in place what it does not set itself, which
// goes for the partition and for the workload's resources.
package fleet

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/holdfast-ingress/holdfast/charm/internal/kube"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

const (
	nameLabel     = "app.kubernetes.io/name"
	revisionLabel = "controller-revision-hash"

	// catchUp is how long load balancers get to take up a pod before the next is stopped.
	catchUp = 5 * time.Second
)

// Client sees to one application's pods.
type Client struct {
	kube *kube.Client
	pod  pod.Pod
	app  string
	// found is the StatefulSet as the last Look saw it.
	found appsv1.StatefulSet
	// labels has each pod's as the last Look saw them, by ordinal.
	labels map[int]map[string]string
}

// Connect returns a client with the pod's credentials. It makes no request.
func Connect(p pod.Pod, app string) (*Client, error) {
	k, err := kube.Connect(p)
	return &Client{kube: k, pod: p, app: app}, err
}

// Look returns the state of the pods, and with budget that of the budget too.
func (c *Client) Look(budget bool) (fleet plan.Fleet) {
	// Asked at once, a silent API costs one timeout.
	var asking sync.WaitGroup
	asking.Go(func() { fleet.Pods.Value, fleet.Pods.Err = c.pods() })
	asking.Go(func() { fleet.Set.Value, fleet.Set.Err = c.set() })
	var owners []metav1.OwnerReference
	if budget {
		asking.Go(func() { fleet.Budget.Value, owners, fleet.Budget.Err = c.budget() })
	}
	asking.Wait()
	fleet.BudgetOrphaned = fleet.Budget.Value && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return owner.UID == c.found.UID })
	return fleet
}

// Apply carries out an order, about what Look found.
func (c *Client) Apply(order plan.FleetOrder) (outcome plan.FleetOutcome) {
	for _, ordinal := range order.Label {
		if outcome.Label == nil {
			outcome.Label = c.admit(ordinal)
		}
	}
	for _, ordinal := range order.Bar {
		outcome.Label = errors.Join(outcome.Label, c.bar(ordinal, order.Until))
	}
	if order.Partition != nil && outcome.Label == nil {
		if order.CatchUp {
			time.Sleep(catchUp)
		}
		outcome.Partition = c.setPartition(*order.Partition)
	}
	if order.Resources != nil {
		outcome.Resources = c.setResources(*order.Resources)
	}
	if order.Budget != nil {
		outcome.Budget = c.keepBudget(*order.Budget)
	}
	return outcome
}

func (c *Client) pods() ([]plan.PodState, error) {
	var list corev1.PodList
	err := c.kube.Read(func() *rest.Request {
		return c.kube.Get().Resource("pods").Param("labelSelector", nameLabel+"="+c.app)
	}, &list)
	c.labels = map[int]map[string]string{}
	var states []plan.PodState
	var addresses []string // of those that may answer
	for i := range list.Items {
		p := &list.Items[i]
		ordinal, err := strconv.Atoi(strings.TrimPrefix(p.Name, c.app+"-"))
		if err != nil {
			continue // It is not of Juju's StatefulSet.
		}
		state := plan.PodState{
			Ordinal: ordinal, Revision: p.Labels[revisionLabel],
			Deleting: p.DeletionTimestamp != nil, Labelled: p.Labels[plan.ServingLabel] == serving, Unready: !ready(p),
		}
		state.Until, state.Barred = readBar(p.Labels[plan.ServingLabel])
		c.labels[ordinal] = p.Labels
		if states, addresses = append(states, state), append(addresses, ""); !state.Labelled && !state.Barred && !state.Deleting && !state.Unready {
			addresses[len(addresses)-1] = p.Status.PodIP
		}
	}
	var asking sync.WaitGroup
	for i, ip := range addresses {
		if ip != "" {
			asking.Go(func() { states[i].Answers = answers(c.pod.PeerAddress(ip, traefikcfg.DiagnosticsPort)) })
		}
	}
	asking.Wait()
	return states, err
}

func ready(p *corev1.Pod) bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// answers reports whether a Traefik answers its ping, as that of every version of
// this charm does, and that of traefik-k8s.
func answers(address string) bool {
	// The zero Transport uses no proxy, whatever the model's settings are.
	web := http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := web.Get("http://" + address + "/ping")
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

// send makes a write with an object for its body.
func (c *Client) send(request func() *rest.Request, object, into any) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return c.kube.Write(func() *rest.Request { return request().Body(body) }, into)
}
