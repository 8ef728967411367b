package reader

import (
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	_ "github.com/holdfast-ingress/holdfast/relation/catransfer"
	"github.com/holdfast-ingress/holdfast/relation/certificates"
	"github.com/holdfast-ingress/holdfast/relation/certificates/certificatestest"
	_ "github.com/holdfast-ingress/holdfast/relation/dashboard"
	_ "github.com/holdfast-ingress/holdfast/relation/forwardauth"
	"github.com/holdfast-ingress/holdfast/relation/ingresstest"
	_ "github.com/holdfast-ingress/holdfast/relation/logging"
	_ "github.com/holdfast-ingress/holdfast/relation/metrics"
	_ "github.com/holdfast-ingress/holdfast/relation/route"
	_ "github.com/holdfast-ingress/holdfast/relation/tracing"
	"github.com/holdfast-ingress/holdfast/workload"
	"github.com/holdfast-ingress/holdfast/workload/workloadtest"
)

// The docs give these names too, which the tests here do not call. They must compile.
var _ = []any{
	certificates.Require, certificates.RequireSet, certificatestest.DeployAuthority, certificatestest.Authority{PEM: "", Refuse: nil},
	(*hooks.Hook).SetPorts, (*hooks.Hook).ActionParams, (*relation.Ledger).SharedSecret, (*workload.Container).ForwardLogs,
	(*ingresstest.Proxy).SetBase, workloadtest.Fake{Exec: nil, Programs: nil},
	harness.Seed, harness.JujuVersion, harness.FromModel, harness.Pods,
	(*harness.Model).DeployPacked, (*harness.Model).Step, (*harness.Model).Runs, (*harness.Model).Observe,
	(*harness.App).Refresh, (*harness.App).Attach, (*harness.App).FakeTool,
	(*harness.Unit).RunAction, (*harness.Unit).StorageDir,
	(*harness.Unit).KillHook, (*harness.Unit).FailCommit, (*harness.Unit).FailTool, (*harness.Unit).SkipHook,
	(*harness.Relation).Suspend, (*harness.Relation).SetUnreadable,
}
