package plan

// overlapNotes say which certificate is served for a name that has several.
func (s *Settlement) overlapNotes(n *notes) {
	if good := &s.Shared.Settings.Good; good.TLS != nil && !good.NoTLS {
		for _, twin := range good.TLS.Twins {
			n.when(true, "tls-cert: for %s, the %s certificate is served and the %s one is not: Traefik takes one for a name, and gets the one that lasts longest",
				twin.Title, twin.Served, twin.Unserved)
		}
	}
	for _, note := range s.plan.served.config.CertificateNotes() {
		n.when(true, "TLS: %s", note)
	}
}
