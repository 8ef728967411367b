// Package hooks is a Go charm's side of Juju: the event that is being
// dispatched, and the hook tools.
//
// A charm is one function of a [Hook]. [Main] runs it under Juju, and package
// harness runs the same function in a test.
//
// Juju holds back writes to databags and unit state until the hook exits 0,
// and discards them otherwise. Statuses and logs take effect at once.
package hooks
