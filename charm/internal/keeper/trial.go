package keeper

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/canonical/pebble/client"

	"github.com/holdfast-ingress/holdfast/charm/internal/plan"
	"github.com/holdfast-ingress/holdfast/charm/internal/traefikapi"
	"github.com/holdfast-ingress/holdfast/workload"
)

// trialTimeout is some ten times what Traefik takes to load 200 routers.
const trialTimeout = 10 * time.Second

// errPortTaken is a trial that says nothing of its configuration. The spare port for
// its API is free only when it is picked: any socket may get it before Traefik listens.
var errPortTaken = errors.New("its port was taken")

// Try implements [Container]. Traefik has no command that checks a
// configuration, and tells of one that it refuses only in its log.
func (p *Pebble) Try(prepare func(apiAddress string) (Trial, error)) (string, error) {
	address, err := spareAddress(p.pod.Loopback())
	if err != nil {
		return "", err
	}
	trial, err := prepare(address)
	if err != nil {
		return "", err
	}
	output, log := io.Pipe()
	process, err := workload.Call(p.Container, callTimeout, func(pebble *client.Client) (*client.ExecProcess, error) {
		// With a timeout, Pebble ends it even if this hook is killed.
		return pebble.Exec(&client.ExecOptions{
			Command: []string{"traefik", "--configFile=" + trial.StaticFile}, WorkingDir: workingDir,
			Stdout: log, Timeout: trialTimeout + callTimeout,
		})
	})
	if err != nil {
		return "", err
	}
	deadline, cancel := context.WithTimeout(context.Background(), trialTimeout)
	defer cancel()
	ctx, stop := context.WithCancelCause(deadline)
	ended := make(chan struct{})
	go func() { log.CloseWithError(process.Wait()) }()
	go func() {
		stop(followLog(output, stop))
		close(ended)
	}()
	defer func() {
		// It may have ended by itself, so a failure to kill it is none.
		_, _ = workload.Call(p.Container, callTimeout, func(*client.Client) (struct{}, error) {
			defer func() { <-ended }()
			return struct{}{}, process.SendSignal("SIGKILL")
		})
	}()

	var body []byte
	if _, err = await(ctx, "http://"+address+trial.ReceiptPath); err == nil {
		body, err = await(ctx, "http://"+address+traefikapi.RawDataPath)
	}
	if refusal, refused := errors.AsType[refusedError](context.Cause(ctx)); refused {
		return string(refusal), nil
	}
	if err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return "", plan.ErrStalled
	}
	if err != nil {
		return "", fmt.Errorf("a scratch Traefik gave no verdict: %w", context.Cause(ctx))
	}
	runtime, err := traefikapi.ParseRuntime(body)
	return cmp.Or(runtime.Disabled()...), err
}

// followLog calls stop with the first refusal in Traefik's log. It returns why
// the log ended.
func followLog(log io.Reader, stop func(error)) error {
	lines := bufio.NewReader(log)
	var last string
	for {
		line, err := lines.ReadString('\n')
		var entry struct{ Level, Msg, Message, Error string }
		if json.Unmarshal([]byte(line), &entry) != nil {
			entry.Msg = strings.TrimSpace(line) // it logs plain text until it has read its settings
		}
		text := strings.Trim(entry.Msg+entry.Message+": "+entry.Error, ": ")
		if strings.Contains(text, "Error while building configuration") || strings.Contains(text, "Error in Go routine") {
			_, reason, _ := strings.Cut(text, ": ")
			stop(refusedError(cmp.Or(reason, text)))
		}
		last = cmp.Or(text, last)
		if err == nil {
			continue
		}
		if strings.Contains(last, "address already in use") {
			return errPortTaken
		}
		// Statuses 1 and 2 are its own refusal and its own crash; a signal is neither.
		exit, exited := errors.AsType[*client.ExitError](err)
		if _, reason, found := strings.Cut(last, "command traefik error: "); found {
			last = reason
		}
		if exited && (exit.ExitCode() == 1 || exit.ExitCode() == 2) {
			return refusedError(last)
		}
		return fmt.Errorf("it stopped: %w", err)
	}
}

func spareAddress(ip string) (string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, "0"))
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
