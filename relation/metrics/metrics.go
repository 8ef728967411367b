// Package metrics is the provider of the prometheus_scrape interface: it has
// Prometheus scrape every unit, and gives it alert rules.
package metrics

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/digest"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/internal/cos"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
)

// Config is what a charm offers to Prometheus.
type Config struct {
	Charm string // the charm's name, which becomes the label juju_charm
	Jobs  []Job
	// AlertRules is a Prometheus rule file in YAML, or nil. Prometheus narrows
	// each expression to this application's series.
	AlertRules []byte
}

// A Job is an HTTP or HTTPS endpoint that every unit serves.
type Job struct {
	Name string // ends the label "job", and so tells several jobs apart; optional
	Port int
	Path string // empty means "/metrics"
	// ServerName makes it HTTPS. Prometheus dials each unit's address, and expects a certificate for
	// this name, from the authority in CA or else from one that Prometheus already trusts.
	ServerName string
	CA         string // in PEM
}

// Provide publishes the jobs and rules from the leader, and each unit's address
// from that unit. A relation is blocked while Prometheus says that it rejected
// them. The rules are parsed, and so can fail, only when they are to be sent.
// An invalid Config fails with [relation.ErrInvalidRequest].
func Provide(l *relation.Ledger, endpoint string, config Config) error {
	t, err := cos.TrackConsumers(l, endpoint, "prometheus_scrape")
	if err != nil {
		return err
	}
	if err := config.check(); err != nil {
		return fmt.Errorf("cannot provide %s: %w", endpoint, wire.InvalidRequest(err))
	}
	topology := cos.TopologyOf(l.Hook(), config.Charm)
	inputs := fmt.Sprintf("%q %#v %s", topology, config.Jobs, config.AlertRules)
	err = t.Publish(relation.AppBag, inputs, func(current hooks.Bag) (hooks.Bag, error) {
		return config.appBag(current, metadata{Topology: topology, Unit: l.Hook().Unit, Digest: digest.Of(inputs)})
	})
	if err != nil {
		return fmt.Errorf("cannot provide %s: %w", endpoint, err)
	}
	address := sync.OnceValue(func() string { return unitAddress(l, endpoint) })
	return t.Publish(relation.UnitBag, "", func(current hooks.Bag) (hooks.Bag, error) {
		return unitBag(l.Hook(), address, current), nil
	})
}

func (c Config) check() error {
	if c.Charm == "" {
		return errors.New("the charm has no name")
	}
	for _, job := range c.Jobs {
		if job.Port < 1 || job.Port > 65535 {
			return fmt.Errorf("port is %d, not from 1 to 65535", job.Port)
		}
		if job.CA != "" && job.ServerName == "" {
			return errors.New("a job with a CA needs a ServerName")
		}
		if job.Path != "" && !strings.HasPrefix(job.Path, "/") {
			return fmt.Errorf("path %q does not start with a slash", job.Path)
		}
	}
	return nil
}

type metadata struct {
	cos.Topology
	// Unit is the leader that wrote the bag. Each unit's series are labelled from
	// that unit's own bag, so a new leader need not replace it.
	Unit hooks.Unit `json:"unit"`
	// Digest stands for the whole Config, so that rules which are already in
	// the bag need not be parsed to find that out. Prometheus ignores it.
	Digest string `json:"digest"`
}

type scrapeJob struct {
	Name    string         `json:"job_name,omitempty"`
	Path    string         `json:"metrics_path"`
	Configs []staticConfig `json:"static_configs"`
	Scheme  string         `json:"scheme,omitempty"`
	TLS     tlsConfig      `json:"tls_config,omitzero"`
}

type tlsConfig struct {
	ServerName string `json:"server_name"`
	// CA is the authority itself. The Prometheus charm writes it to a file, and puts the path here.
	CA string `json:"ca_file,omitempty"`
}

type staticConfig struct {
	Targets []string `json:"targets"`
}

func (c Config) appBag(current hooks.Bag, meta metadata) (hooks.Bag, error) {
	var written metadata
	if json.Unmarshal([]byte(current["scrape_metadata"]), &written) == nil && written.Digest == meta.Digest && written.Unit != "" {
		return nil, nil
	}
	metaText, err := json.Marshal(meta)
	if err != nil {
		return nil, err
	}
	jobs := make([]scrapeJob, len(c.Jobs))
	for i, job := range c.Jobs {
		// Prometheus puts the address of each unit in place of the star.
		everyUnit := staticConfig{Targets: []string{"*:" + strconv.Itoa(job.Port)}}
		jobs[i] = scrapeJob{Name: job.Name, Path: cmp.Or(job.Path, "/metrics"), Configs: []staticConfig{everyUnit}}
		if job.ServerName != "" {
			jobs[i].Scheme, jobs[i].TLS = "https", tlsConfig{job.ServerName, job.CA}
		}
	}
	jobsText, err := json.Marshal(jobs)
	if err != nil {
		return nil, err
	}
	rulesText, err := encodeRules(c.AlertRules, meta.Topology)
	if err != nil {
		return nil, fmt.Errorf("cannot read the alert rules: %w", wire.InvalidRequest(err))
	}
	return hooks.Bag{"scrape_metadata": string(metaText), "scrape_jobs": string(jobsText), "alert_rules": rulesText}, nil
}
