package workloadtest_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/workload"
	"github.com/holdfast-ingress/holdfast/workload/workloadtest"
)

// shop writes its files once, and keeps its service up in every hook.
func shop(h *hooks.Hook) error {
	c, err := workload.Connect(h, "shop")
	if err != nil {
		return h.SetStatus(hooks.Waiting("no container"))
	}
	var config struct {
		Flavour string `json:"flavour"`
	}
	if err := h.Config(&config); err != nil {
		return err
	}
	if h.Event.Kind == hooks.Install {
		err = errors.Join(c.Write("/etc/shop.conf", []byte("conf"), 0o600), c.Write("/var/lib/shop/orders", []byte("7"), 0o600))
	}
	err = errors.Join(err, c.AddLayer("shop", workload.Layer{
		Services: map[string]workload.Service{"shop": {Command: "shop " + config.Flavour, Startup: "enabled"}},
		Checks:   map[string]workload.Check{"open": {TCP: workload.TCPCheck{Port: 8080}}},
	}), c.Replan())
	version, execErr := c.Exec(workload.Command{Args: []string{"shop", "--version"}})
	failing, checkErr := c.Failing()
	return errors.Join(err, execErr, checkErr, h.SetStatus(hooks.Active(fmt.Sprint(string(version), failing))))
}

func TestTheFakeFollowsThePod(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"config.yaml": "options: {flavour: {type: string, default: tea, description: What it sells.}}",
		"metadata.yaml": `{name: shop, summary: A shop., description: A shop., storage: {data: {type: filesystem}}, resources: {image: {type: oci-image}},
			containers: {shop: {resource: image, mounts: [{storage: data, location: /var/lib/shop}]}}}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	m, fake := harness.NewModel(t, "lab"), workloadtest.New(t, "shop")
	fake.Exec = func(cmd workload.Command) ([]byte, error) { return []byte(cmd.Args[0] + " 1.0"), nil }
	app := m.Deploy("shop", shop, harness.CharmDir(dir), fake.Pods())
	unit := app.Unit(0)
	m.Settle()
	assert.Equal(t, "conf", fake.In(unit).File("/etc/shop.conf"))

	app.Configure(harness.Config{"flavour": "coffee"})
	fake.In(unit).SetCheck("open", false)
	m.Settle()
	assert.Equal(t, hooks.Active("shop 1.0[open]"), unit.Status())
	assert.Equal(t, []string{"start shop", "stop shop", "start shop"}, fake.In(unit).Events())
	assert.Equal(t, "shop coffee", fake.In(unit).Plan().Services["shop"].Command)

	fake.In(unit).Stop()
	m.UpdateStatus()
	m.Settle()
	assert.Equal(t, hooks.Waiting("no container"), unit.Status())

	for _, replace := range []func(){fake.In(unit).Restart, unit.Churn} {
		replace()
		m.Settle()
		c := fake.In(unit)
		assert.Equal(t, []string{"start shop"}, c.Events())
		assert.Empty(t, c.File("/etc/shop.conf"))
		assert.Equal(t, "7", c.File("/var/lib/shop/orders"))
	}
}
