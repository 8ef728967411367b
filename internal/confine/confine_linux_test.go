package confine_test

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/confine"
)

func TestNeitherTheThreadNorItsChildHasMoreThanAContainer(t *testing.T) {
	const inAContainer = 0xa80425fb // CapEff in /proc/1/status under containerd
	var own, child []byte
	require.NoError(t, confine.Run(func() (err error) {
		own, err = os.ReadFile("/proc/thread-self/status")
		if err == nil {
			child, err = exec.Command("cat", "/proc/self/status").Output()
		}
		return err
	}))
	sets := regexp.MustCompile(`Cap(?:Inh|Prm|Eff|Amb):\s+(\w+)`).FindAllStringSubmatch(string(own)+string(child), -1)
	require.Len(t, sets, 8)
	for _, set := range sets {
		capabilities, err := strconv.ParseUint(set[1], 16, 64)
		require.NoError(t, err)
		assert.Zero(t, capabilities&^inAContainer, set[0])
	}
}
