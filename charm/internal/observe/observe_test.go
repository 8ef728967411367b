package observe_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/observe"
)

func promtool(t *testing.T, stdin []byte, args ...string) string {
	t.Helper()
	const path = "../../../.tools/prometheus/bin/promtool"
	require.FileExists(t, path, `run "make tools"`)
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Stdin = bytes.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func TestAlertRulesAreValid(t *testing.T) {
	assert.Contains(t, promtool(t, nil, "check", "rules", "--lint-fatal", "alerts.yaml"), "SUCCESS")
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	// Go's test cache sees only the files that the test itself touches.
	const cases = "testdata/alerts_test.yaml"
	require.FileExists(t, cases)
	assert.Contains(t, promtool(t, nil, "test", "rules", cases), "SUCCESS")
}

func TestDashboardIsFitForGrafana(t *testing.T) {
	var dashboard struct {
		UID    string
		Panels []struct {
			ID         int
			Title      string
			Datasource struct{ UID string }
			Targets    []struct{ Expr string }
		}
	}
	require.NoError(t, json.Unmarshal(observe.Dashboard, &dashboard))
	assert.Equal(t, "51f47253a097444e883677a03a21cc2d0a8110d5", dashboard.UID)

	// As recording rules, the queries go through Prometheus's parser.
	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, panel := range dashboard.Panels {
		assert.Equal(t, i+1, panel.ID, panel.Title)
		assert.Equal(t, "${prometheusds}", panel.Datasource.UID, panel.Title)
		require.NotEmpty(t, panel.Targets, panel.Title)
		for _, target := range panel.Targets {
			query := strings.ReplaceAll(target.Expr, "$__rate_interval", "1m")
			rules = fmt.Appendf(rules, "  - {record: panel%d, expr: %q}\n", panel.ID, query)
		}
	}
	path := filepath.Join(t.TempDir(), "queries.yaml")
	require.NoError(t, os.WriteFile(path, rules, 0o644))
	assert.Contains(t, promtool(t, nil, "check", "rules", path), "SUCCESS")
}

func TestCountsAsText(t *testing.T) {
	text := observe.Counts{Ready: 4, Waiting: 1, Expiry: time.Unix(1900000000, 0), Blocked: []observe.Relation{
		{Endpoint: "logging", ID: 3, App: "a\"b\\c\nd\te\xff"},
		{Endpoint: "ingress", ID: 12, App: "shop"},
	}}.Text()

	var samples []string
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			samples = append(samples, strings.TrimSuffix(line, "\n"))
		}
	}
	assert.Equal(t, []string{
		`holdfast_relations{state="ready"} 4`,
		`holdfast_relations{state="waiting"} 1`,
		`holdfast_relations{state="blocked"} 2`,
		`holdfast_relation_blocked{endpoint="logging",relation="3",remote_app="a\"b\\c\nd` + "\te\uFFFD" + `"} 1`,
		`holdfast_relation_blocked{endpoint="ingress",relation="12",remote_app="shop"} 1`,
		`holdfast_certificate_expiry_timestamp_seconds 1900000000`,
	}, samples)
	assert.Empty(t, promtool(t, text, "check", "metrics"))
	assert.Empty(t, promtool(t, observe.Counts{}.Text(), "check", "metrics"))
	assert.NotContains(t, string(observe.Counts{}.Text()), "expiry", "with TLS off, a series would make the alert fire")
}
