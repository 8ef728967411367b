// Package supervisor replaces a running Traefik with another and loses no
// connection. It runs under Pebble as the service "traefik".
//
// Traefik reads its static configuration once, and listens before it has routes.
// So the supervisor owns the listening sockets. Each port has a socket for each
// Traefik, and a small program tells the kernel which of them gets new connections:
//
//	                      ┌─ socket 0 ─► Traefik 1   serving, then draining
//	port ─► the kernel ───┤
//	                      └─ socket 1 ─► Traefik 2   loading, then serving
//
// The supervisor copies none of the clients' bytes, and decides nothing about
// where requests go. Where sockets cannot be handed over, it stops the old Traefik's
// listening and then starts the new one.
//
// A hook talks to it through a [Client].
package supervisor
