package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/poll"
)

// SilenceWebhook gives the namespace Juju's admission webhook, with the model's operator
// away. Kubernetes then waits 10 s at each create and update before it goes on.
func (n *Namespace) SilenceWebhook() {
	n.t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(Address(n.t), "0"))
	must(n.t, "listen as the webhook", err)
	var called atomic.Bool
	ctx, cancel := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { listener.Close() })
	n.t.Cleanup(cancel)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			called.Store(true)
			context.AfterFunc(ctx, func() { conn.Close() })
		}
	}()
	webhook := fmt.Appendf(nil, `{"metadata": {"name": %[1]q}, "webhooks": [{
		"name": "admission.juju.test", "failurePolicy": "Ignore", "sideEffects": "None", "admissionReviewVersions": ["v1"],
		"clientConfig": {"url": "https://%[2]s/"}, "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": %[1]q}},
		"rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE", "UPDATE"]}]}]}`, n.Name, listener.Addr())
	const webhooks = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
	must(n.t, "add the webhook", n.cluster.do(Trusted, http.MethodPost, webhooks, json.RawMessage(webhook), nil))

	// The API server takes a moment to learn of a webhook.
	inEffect := poll.Pace{First: 50 * time.Millisecond, Longest: time.Second}.Within(patience, func() bool {
		go n.do(http.MethodPost, "configmaps?dryRun=All", json.RawMessage(`{"metadata": {"name": "trial"}}`), nil) //nolint:errcheck // Only the call of the webhook matters.
		return called.Load()
	})
	if !inEffect {
		n.t.Fatalf("cannot see Kubernetes call the webhook")
	}
}
