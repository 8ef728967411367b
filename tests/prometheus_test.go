package tests_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

type scrapeJob struct {
	Name    string         `json:"job_name"`
	Path    string         `json:"metrics_path"`
	Configs []scrapeTarget `json:"static_configs"`
}

type scrapeTarget struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels,omitempty"`
}

// scrapeJobs does what the Prometheus charm does with our bags: a star becomes
// the address of each unit, which labels its series.
func (r *remote) scrapeJobs() []scrapeJob {
	jobs := decoded[[]scrapeJob](r.site, r.received("scrape_jobs"))
	for i, job := range jobs {
		jobs[i].Configs = nil
		for _, unit := range r.site.edge.Units() {
			bag := r.rel.UnitBag(unit)
			require.True(r.site, strings.HasPrefix(bag["prometheus_scrape_unit_address"], "127."), "%v", bag)
			port, everyUnit := strings.CutPrefix(job.Configs[0].Targets[0], "*:")
			require.True(r.site, everyUnit, "%v", job)
			jobs[i].Configs = append(jobs[i].Configs, scrapeTarget{
				Targets: []string{bag["prometheus_scrape_unit_address"] + ":" + port},
				Labels:  map[string]string{"juju_unit": bag["prometheus_scrape_unit_name"]},
			})
		}
	}
	return jobs
}

// prometheus is a real one, which scrapes as fast as a loaded machine allows.
type prometheus struct {
	*story
	address string
}

func (s *story) startPrometheus(jobs []scrapeJob, rules string) prometheus {
	s.Helper()
	p, dir := prometheus{s, testbed.Address(s) + ":9090"}, s.whole.TempDir()
	config := fmt.Sprintf(`{"global": {"scrape_interval": "1s"}, "rule_files": ["rules.yaml"], "scrape_configs": %s}`, quoted(jobs))
	require.NoError(s, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	require.NoError(s, os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(rules), 0o600))
	cmd := exec.Command(testbed.Program(s, "prometheus/bin/prometheus"), "--web.listen-address="+p.address)
	cmd.Dir = dir
	testbed.StartDaemon(s, cmd)
	return p
}

// query returns the labels of each series that an expression gives now.
func (p prometheus) query(expr string) ([]map[string]string, error) {
	response, err := http.PostForm("http://"+p.address+"/api/v1/query", url.Values{"query": {expr}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct {
				Metric map[string]string
				Value  [2]json.RawMessage
			}
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, err
	}
	var series []map[string]string
	for _, result := range answer.Data.Result {
		if string(result.Value[1]) != `"NaN"` { // which a panel shows as a gap
			series = append(series, result.Metric)
		}
	}
	return series, unless(answer.Error == "", "%s: %s", expr, answer.Error)
}

// gives waits until an expression has a series with each of these label values.
func (p prometheus) gives(expr string, values ...string) {
	p.Helper()
	p.eventually(func() error {
		series, err := p.query(expr)
		ok := len(series) > 0
		for _, value := range values {
			ok = ok && strings.Contains(quoted(series), quoted(value))
		}
		return unless(ok, "%s gives %v (%v), and not %q", expr, series, err, values)
	})
}

func (p prometheus) givesNothing(expr string) {
	p.Helper()
	p.eventually(func() error {
		series, err := p.query(expr)
		return unless(err == nil && len(series) == 0, "%s gives %v (%v)", expr, series, err)
	})
}
