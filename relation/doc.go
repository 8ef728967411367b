// Package relation provides and requires Juju's ingress and ingress_per_unit
// interfaces, as the Python libraries of traefik-k8s speak them, and provides
// nginx-route. Each other interface is a package below this one.
//
// Its rule is that bad data never takes a working route down. A bag is judged
// only when it changes. If it is invalid, its relation is [Blocked], and the
// last request accepted from that sender stays in effect. Remote data is never
// an error: errors mean that Juju failed, or that the caller's own input is
// invalid.
//
// [Track] and [Serve] give the same to both sides of any other interface, and [Config] to the
// charm's options. [Charm] gives a charm the [Ledger] that they need.
//
// Call the same functions in every hook. They work out what the event needs.
package relation
