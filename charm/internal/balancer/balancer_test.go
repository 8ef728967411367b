package balancer_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-ingress/holdfast/charm/internal/balancer"
	"github.com/holdfast-ingress/holdfast/charm/internal/kube/kubetest"
	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func look(t *testing.T, api *kubetest.API) (*balancer.Client, plan.ServiceState) {
	c, err := balancer.Connect(api.Pod, "lab", "edge")
	require.NoError(t, err)
	state, err := c.Look()
	require.NoError(t, err)
	return c, state
}

func TestOnlyThisApplicationsServiceIsOurs(t *testing.T) {
	const scope = `"kubernetes-resource-handler-scope": "traefik-loadbalancer"`
	api := kubetest.Start(t)
	for metadata, ours := range map[string]bool{
		``: false,
		`"labels": {` + scope + `, "app.kubernetes.io/name": "edge"}`:   true,
		`"labels": {` + scope + `, "app.kubernetes.io/name": "other"}`:  false,
		`"labels": {"app.kubernetes.io/name": "edge"}`:                  false,
		`"labels": {"app.juju.is/created-by": "edge"}`:                  true,
		`"labels": {"app.juju.is/created-by": "other"}`:                 false,
		`"ownerReferences": [{"kind": "StatefulSet", "name": "edge"}]`:  true,
		`"ownerReferences": [{"kind": "StatefulSet", "name": "other"}]`: false,
		`"ownerReferences": [{"kind": "Deployment", "name": "edge"}]`:   false,
		`"managedFields": [{"manager": "edge"}]`:                        true,
		`"managedFields": [{"manager": "juju"}]`:                        false,
	} {
		api.On("GET edge-lb", kubetest.JSON(`{"metadata": {`+metadata+`}}`))
		_, state := look(t, api)
		assert.True(t, state.Exists)
		assert.Equal(t, ours, !state.Foreign, metadata)
	}
}

func TestAPortIsReportedWithItsTarget(t *testing.T) {
	api := kubetest.Start(t)
	api.On("GET edge-lb", kubetest.JSON(`{"spec": {"type": "LoadBalancer", "ports": [
		{"name": "web", "port": 80, "targetPort": 80}, {"name": "edited", "port": 443, "targetPort": 8443},
		{"name": "named", "port": 5432, "targetPort": "db"}]},
		"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1", "hostname": "lb.test"}, {"ip": "2001:DB8::1"}]}}}`))
	_, state := look(t, api)
	assert.Equal(t, []traefikcfg.Port{{Name: "web", Number: 80}, {Name: "edited", Number: 443, Target: 8443}}, state.Ports)
	assert.Equal(t, "lb.test", state.Address)
	assert.Equal(t, []plan.Endpoint{{Address: "192.0.2.1", IP: "192.0.2.1"}, {Address: "2001:db8::1", IP: "2001:db8::1"}}, state.Others)
}

func TestTheServiceIsOwnedByThePresentStatefulSet(t *testing.T) {
	api := kubetest.Start(t)
	api.On("PATCH edge-lb", kubetest.JSON("{}"))
	spec := plan.ServiceSpec{Ports: []traefikcfg.Port{{Name: "web", Number: 80}}}
	// apply returns the Service that was written, or nil, and has the API keep it.
	apply := func(set http.HandlerFunc) (written *corev1.Service) {
		api.On("GET edge", set)
		before := len(api.Bodies("PATCH edge-lb"))
		c, _ := look(t, api)
		_, err := c.Apply(spec)
		require.NoError(t, err)
		for _, body := range api.Bodies("PATCH edge-lb")[before:] {
			require.NoError(t, json.Unmarshal([]byte(body), &written))
			api.On("GET edge-lb", kubetest.JSON(body))
		}
		return written
	}
	first, second := kubetest.JSON(`{"metadata": {"uid": "first"}}`), kubetest.JSON(`{"metadata": {"uid": "second"}}`)

	assert.EqualValues(t, "first", apply(first).OwnerReferences[0].UID)
	assert.Nil(t, apply(first), "a Service that is right is not written")
	remade := apply(second)
	require.NotNil(t, remade)
	assert.EqualValues(t, "second", remade.OwnerReferences[0].UID)

	spec.Ports = append(spec.Ports, traefikcfg.Port{Name: "db", Number: 5432})
	assert.EqualValues(t, "second", apply(kubetest.Status(403, "Forbidden", "")).OwnerReferences[0].UID, "without trust the owner stays")

	spec.ServingOnly = true
	going := apply(kubetest.JSON(`{"metadata": {"uid": "second", "deletionTimestamp": "2026-01-01T00:00:00Z"}}`))
	assert.Empty(t, going.OwnerReferences, "a set that is going would take the Service along")
	assert.Equal(t, map[string]string{"app.kubernetes.io/name": "edge", plan.ServingLabel: "true"}, going.Spec.Selector)
}
