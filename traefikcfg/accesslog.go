package traefikcfg

// accessLog is that section of the static configuration.
type accessLog struct {
	Format string `yaml:"format,omitempty"`
	Fields struct {
		Headers struct {
			DefaultMode string            `yaml:"defaultMode"`
			Names       map[string]string `yaml:"names"`
		} `yaml:"headers"`
	} `yaml:"fields"`
}

// accessLog returns nil if requests are not logged. Only the referrer and the user agent are kept
// of the headers, since any other may hold a credential. The JSON format has the host besides,
// for which Traefik's common format has no place.
func (p *Process) accessLog() *accessLog {
	if !p.AccessLog {
		return nil
	}
	log := new(accessLog)
	if p.AccessLogJSON {
		log.Format = "json"
	}
	log.Fields.Headers.DefaultMode = "drop"
	log.Fields.Headers.Names = map[string]string{"Referer": "keep", "User-Agent": "keep"}
	return log
}
