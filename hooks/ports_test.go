package hooks_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func TestPortsOpenAndClose(t *testing.T) {
	m := harness.NewModel(t, "lab")
	app := m.Deploy("shop", func(h *hooks.Hook) error {
		return errors.Join(h.OpenPort("8080/tcp"), h.OpenPort("53/udp"), h.ClosePort("53/udp"))
	})
	m.Settle()
	assert.Equal(t, []string{"8080/tcp"}, app.Unit(0).Ports())
}
