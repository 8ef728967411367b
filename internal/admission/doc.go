// Package admission decides what routes and tenants may ask of the one Traefik that
// they share. A tenant is a requirer on traefik_route, which writes Traefik's
// configuration itself and is not trusted. The package does no I/O.
//
// [Parse] refuses what no tenant may do. A [Proxy] refuses what its own Traefik cannot
// serve, and says what each route and tenant claims. If no two senders' claims collide,
// no part of the configuration breaks or captures another. Package traefikcfg then
// writes that configuration, and checks nothing again.
package admission
