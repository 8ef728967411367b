// Package harness is a fake Juju for testing Kubernetes charms.
//
// A test acts as an operator would: it deploys, relates, configures and scales.
// Those calls only change the model. [Model.Settle] then works out the hooks
// the way Juju's unit agent does, by comparing what each unit has handled with
// what is now so, and runs them until none is due. Several writes therefore
// coalesce into one hook, and where Juju promises no order a seed picks one.
//
// A charm is a Go function that runs in the test's process, or a packed charm
// in any language. An application with no charm takes every hook as done, and
// the test writes its databags.
//
// The behaviour is that of Juju 3.6. Asking for something that Juju would
// refuse, or could not produce, fails the test.
//
// Models share nothing, so tests may run in parallel. One model is not safe for
// concurrent use.
package harness
