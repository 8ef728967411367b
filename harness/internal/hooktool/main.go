//go:build unix

// Hooktool is every hook tool of a packed charm under test, and the launcher of
// its dispatch. The harness embeds this file and builds it alone. It starts for
// each tool call, so it keeps clear of packages that are slow to load, like net.
//
// As a tool it sends the harness a count, that many arguments, and its standard
// input, with a NUL after all but the last. The reply is one byte of exit
// status, and then what to print.
package main

import (
	"errors"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const replyKill = 255

func main() {
	run := callAgent
	if strings.HasSuffix(os.Args[0], "/hooktool") {
		run = launch
	}
	if err := run(); err != nil {
		_, _ = os.Stderr.WriteString("ERROR " + err.Error() + "\n")
		os.Exit(1)
	}
}

func callAgent() error {
	request := []byte(strconv.Itoa(len(os.Args)) + "\x00" + strings.Join(os.Args, "\x00") + "\x00")
	if readsStdin(os.Args) {
		input, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		request = append(request, input...)
	}
	reply, err := exchange(request)
	switch {
	case err != nil:
		return errors.New("cannot reach the harness: " + err.Error())
	case reply[0] == replyKill:
		return syscall.Kill(0, syscall.SIGKILL) // the process group that launch made for the hook
	case reply[0] != 0:
		_, _ = os.Stderr.Write(reply[1:])
		os.Exit(int(reply[0]))
	}
	_, err = os.Stdout.Write(reply[1:])
	return err
}

func readsStdin(args []string) bool {
	for i, arg := range args {
		if arg == "--file=-" || arg == "-" && i > 0 && args[i-1] == "--file" {
			return true
		}
	}
	return false
}

func exchange(request []byte) ([]byte, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	conn := os.NewFile(uintptr(fd), "agent")
	if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: os.Getenv("JUJU_AGENT_SOCKET_ADDRESS")}); err != nil {
		return nil, err
	}
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	if err := syscall.Shutdown(fd, syscall.SHUT_WR); err != nil {
		return nil, err
	}
	reply, err := io.ReadAll(conn)
	if err == nil && len(reply) == 0 {
		err = io.ErrUnexpectedEOF
	}
	return reply, err
}

// launch runs a dispatch, and writes its exit status, nanoseconds and peak RSS
// to descriptor 3. Linux counts a parent's memory in its child's peak, so the
// test's own process, which is large, cannot be the parent.
func launch() error {
	syscall.CloseOnExec(3)
	pid, started, err := start(os.Args[1])
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // until the harness gives up or dies
		_ = syscall.Kill(-pid, syscall.SIGKILL)
	}()
	var status syscall.WaitStatus
	var usage syscall.Rusage
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, &usage)
	}
	if err != nil {
		return err
	}
	elapsed, code, peak := time.Since(started), status.ExitStatus(), int(usage.Maxrss)
	if status.Signaled() {
		code = 128 + int(status.Signal())
	}
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	report := strconv.Itoa(code) + " " + strconv.FormatInt(int64(elapsed), 10) + " " + strconv.Itoa(peak) + "\n"
	_, err = os.NewFile(3, "report").WriteString(report)
	return err
}

func start(path string) (pid int, started time.Time, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return 0, started, err
	}
	defer null.Close()
	attr := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{null.Fd(), 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true}}
	// A file just unpacked is busy while any fork of a parallel test still has it open.
	for range 200 {
		started = time.Now()
		if pid, err = syscall.ForkExec(path, []string{path}, attr); !errors.Is(err, syscall.ETXTBSY) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return pid, started, err
}
