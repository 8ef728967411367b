package supervisor

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/canonical/pebble/client"

	"github.com/holdfast-ingress/holdfast/charm/internal/pod"
	"github.com/holdfast-ingress/holdfast/internal/version"
)

// Command is the first argument of the binary when it is to call [Main].
const Command = "supervise"

// VersionVar has the version of the container's Traefik, such as "3.7.1".
const VersionVar = "HOLDFAST_TRAEFIK_VERSION"

// Main is the supervisor as Pebble runs it, given the arguments after [Command].
func Main(p pod.Pod, args []string) error {
	if len(args) > 0 && args[0] == activateArg {
		return activate(args[1:])
	}
	pebbleDir := os.Getenv("PEBBLE")
	if pebbleDir != "" { // Pebble's default directory does not outlive the container.
		err := storeRestartCheck(pebbleDir, p)
		if err != nil {
			fmt.Println("supervisor: cannot store a check with Pebble, so a restarted container will get traffic early:", err)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	o := options{
		socket: pod.BesidePebble(os.Getenv("PEBBLE_SOCKET")), dir: p.SupervisorDir(), cgroupDir: p.CgroupDir(),
		loopback: p.Loopback(), restarts: tooOld(os.Getenv(VersionVar)), output: os.Stdout, pace: usualPace,
		notify: raiseNotice, hangUp: hangUp,
	}
	if os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		o.lameDuck = 0 // There is no load balancer to wait for.
	}
	return run(ctx, o)
}

// noticeKey is the key of the supervisor's notices.
const noticeKey = "holdfast.invalid/supervisor"

// raiseNotice has Pebble tell Juju, which runs a hook.
func raiseNotice() {
	pebble, err := client.New(&client.Config{Socket: os.Getenv("PEBBLE_SOCKET")})
	if err == nil {
		defer pebble.CloseIdleConnections()
		_, err = pebble.Notify(&client.NotifyOptions{Type: client.CustomNotice, Key: noticeKey})
	}
	if err != nil {
		fmt.Println("supervisor: cannot raise a notice, so the charm will hear at its next hook:", err)
	}
}

// tooOld returns why a version of Traefik cannot be handed its sockets, or "". One
// that is no number, as a build from source has, is taken for the present one.
func tooOld(release string) string {
	number, known := version.Parse(release)
	if !known || !number.Before(3, 4, 0) {
		return ""
	}
	return "Traefik " + release + " cannot be handed its sockets, as 3.4 and later can"
}
