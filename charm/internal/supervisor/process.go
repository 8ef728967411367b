package supervisor

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/holdfast-ingress/holdfast/internal/poll"
	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// traefik is one Traefik process.
type traefik struct {
	number  int // counts from the supervisor's start
	static  *static
	dir     string // has its static configuration, and its link to the routes
	process *os.Process
	started time.Time

	// Its sockets are nil where it binds its ports by itself.
	api     *socket
	sockets []*socket
	ports   []Port
	unbound []Unbound

	// life ends when it is killed or has exited.
	life    context.Context
	endLife context.CancelFunc
	loaded  atomic.Bool
	renews  bool      // It was started to shed its predecessor's stalled clients.
	frozen  *routes   // what it keeps, while it does not follow their file
	counted time.Time // when its connections were last looked at

	// The rest is for a Traefik that drains.
	doors       map[int]door
	retired     time.Time // when it stopped getting new connections
	parting     bool      // Its busy clients have yet to leave.
	putOffUntil time.Time // when its dismissal is next considered
	signalled   time.Time // when it was dismissed
	inUse       time.Time // when it was last seen to have a stream
	expires     time.Time // is zero while only renewals have followed it
	killed      bool
}

func (t *traefik) dismissed() bool { return !t.signalled.IsZero() }

// hasQueue reports whether a client waits to be accepted.
func (t *traefik) hasQueue() bool { return slices.ContainsFunc(t.sockets, (*socket).queued) }

// scoutedOn returns the socket of a Traefik's API, if it is one of this group.
func (t *traefik) scoutedOn(g *group) *socket {
	if t == nil || t.api == nil || t.api.group != g {
		return nil
	}
	return t.api
}

func (t *traefik) String() string { return "Traefik " + strconv.Itoa(t.number) }

// news is what a Traefik has done.
type news struct {
	from           *traefik
	exited, parted bool
	// failure is nil if it has loaded its routes.
	failure error
}

// prepare writes its files, and returns the path of its static configuration.
func (t *traefik) prepare(unbound []inlet) (string, error) {
	routes := t.routesFile()
	if info, err := os.Stat(routes); err != nil || info.Size() == 0 {
		return "", fmt.Errorf("there are no routes in %s", routes)
	}
	text, err := t.static.render(filepath.Join(t.routesLink(), filepath.Base(routes)), unbound)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(t.dir, 0o700); err != nil {
		return "", err
	}
	file := filepath.Join(t.dir, "static.yaml")
	return file, errors.Join(os.WriteFile(file, text, 0o600), t.linkRoutes())
}

// activateArg follows [Command] for a process that is to call [activate].
const activateArg = "activate"

// activate becomes Traefik, with these arguments. Traefik takes sockets only if a
// variable has its process ID, which is not known before there is a process.
func activate(args []string) error {
	path, err := exec.LookPath("traefik")
	if err != nil {
		return err
	}
	// A Traefik that outlived its supervisor would keep the ports from the next.
	// The request belongs to a thread, and only the one that calls exec survives.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return err
	}
	return syscall.Exec(path, append([]string{"traefik"}, args...), append(os.Environ(), "LISTEN_PID="+strconv.Itoa(os.Getpid())))
}

// launch starts the process, whose output goes to log, and whose news goes to tell.
func (t *traefik) launch(cmd *exec.Cmd, log io.Writer, tell func(news)) error {
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	cmd.Stdout, cmd.Stderr = input, input
	// Pebble signals a service's whole group, and it is for us to say when Traefik stops.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		output.Close()
		return err
	}
	t.life, t.endLife = context.WithCancel(context.Background())
	t.process, t.started, t.counted = cmd.Process, time.Now(), time.Now()
	go func() {
		if t.scout(t.life, receiptPrefix) {
			tell(news{from: t})
		}
	}()
	go func() {
		defer output.Close()
		last := t.relay(output, log, func(refusal string) { tell(news{from: t, failure: errors.New(refusal)}) })
		_ = cmd.Wait() // Its state says the same.
		t.endLife()
		if cmd.ProcessState.ExitCode() <= 0 || last == "" {
			last = cmd.ProcessState.String()
		}
		tell(news{from: t, exited: true, failure: errors.New(last)})
	}()
	return nil
}

// routesRefused is how Traefik says that it will go on without its routes.
var routesRefused = regexp.MustCompile(`Error while building configuration|Cannot start the provider \*file`)

// requestLine matches the start of a line of the access log, in JSON or in the common format.
// A client chose some of its words, so they must not be read as Traefik's.
var requestLine = regexp.MustCompile(`^(?:\{"ClientAddr":|[^"]* \[\d\d/\w+/\d+:[^]]*\] ")`)

// relay copies a Traefik's output in whole lines, so that two Traefiks do not
// garble each other's. It returns the last words of one that never served.
func (t *traefik) relay(output io.Reader, log io.Writer, refused func(string)) (last string) {
	link := []byte(t.routesLink())
	continued := false // The last line was too long for the buffer, and this is more of it.
	ownWords := func(line []byte) bool { return !continued && !requestLine.Match(line) }
	for lines := bufio.NewReaderSize(output, 64<<10); ; {
		line, err := lines.ReadSlice('\n')
		if !t.loaded.Load() && len(bytes.TrimSpace(line)) > 0 && ownWords(line) {
			if last = gist(string(line)); routesRefused.Match(line) {
				refused(last)
			}
		}
		// A Traefik whose routes are frozen complains of each change to them.
		if !bytes.Contains(line, link) || !bytes.Contains(line, []byte("error reading configuration file")) || !ownWords(line) {
			_, _ = log.Write(line) // There is nowhere else to tell of a lost line.
		}
		continued = errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !continued {
			return last
		}
	}
}

var errorField = regexp.MustCompile(`(?:\berror=|"error":)("(?:[^"\\]|\\.)*")`)

// gist returns the cause that a line of Traefik's log gives.
func gist(line string) string {
	if field := errorField.FindStringSubmatch(line); field != nil {
		if text, err := strconv.Unquote(field[1]); err == nil {
			line = text
		}
	}
	if _, cause, found := strings.Cut(line, "command traefik error: "); found {
		line = cause
	}
	return quote.Line(strings.TrimSpace(line), 300)
}

// scout reports whether Traefik's API came to show a middleware with this in its name.
func (t *traefik) scout(ctx context.Context, middleware string) bool {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: scoutAddress}}
	web := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}
	url := "http://" + t.static.EntryPoints[apiEntryPoint].Address + "/api/http/middlewares?per_page=1&search=" + middleware
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	loaded := poll.Pace{First: 10 * time.Millisecond, Longest: 100 * time.Millisecond}.Until(ctx, func() bool {
		reply, err := web.Do(request)
		if err != nil {
			return false
		}
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body) // A part without the name means asking again.
		return reply.StatusCode == http.StatusOK && bytes.Contains(body, []byte(middleware))
	})
	// Traefik gives its entry points their routes one by one, and the API's may be first.
	return loaded && poll.Sleep(ctx, 50*time.Millisecond)
}

// receiptPrefix starts the name of a middleware that every file of routes has.
const receiptPrefix = "holdfast-receipt-"

func (t *traefik) signal(signal syscall.Signal) {
	_ = t.process.Signal(signal) // It may have just exited, and then its news is on the way.
}

func (t *traefik) kill() {
	t.killed = true
	t.endLife()
	t.signal(syscall.SIGKILL)
}
