package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/poll"
)

// Order is what a hook asks of the supervisor. The zero Order asks for nothing.
type Order struct {
	// Hold has the serving Traefik keep its routes whatever is written to their
	// file, until Static is ordered or half a minute has passed. Routes that are
	// written for a new static configuration may not suit the old.
	Hold bool `json:"hold,omitempty"`
	// Static is the static configuration that Traefik is to serve with.
	Static string `json:"static,omitempty"`
	// Afresh replaces even a Traefik that has this configuration already.
	Afresh bool `json:"afresh,omitempty"`
	// Logged says that Juju's log has the cuts up to this time.
	Logged time.Time `json:"logged,omitzero"`
}

// Status is the supervisor's account of itself.
type Status struct {
	// Serving is the [Digest] of the serving Traefik's static configuration, or
	// empty if none serves.
	Serving string `json:"serving,omitempty"`
	// Busy is set while a Traefik is being started or the old one's busy clients are
	// leaving, and Held while [Order.Hold] lasts.
	Busy bool `json:"busy,omitempty"`
	Held bool `json:"held,omitempty"`
	// Failure says why the Traefik that was last wanted did not come up.
	Failure string `json:"failure,omitempty"`
	// Restarts says why Traefik is restarted, not handed over to, if it is.
	Restarts string `json:"restarts,omitempty"`
	// Ports are those that the supervisor or its Traefiks have bound. Unbound are
	// those that the serving Traefik should have, and goes without.
	Ports   []Port    `json:"ports,omitempty"`
	Unbound []Unbound `json:"unbound,omitempty"`
	// Draining counts the old Traefiks that have yet to exit.
	Draining int `json:"draining,omitempty"`
	// CPU is the processor time that the serving Traefik has used.
	CPU time.Duration `json:"cpu,omitempty"`
	// Cuts are the latest, the oldest first.
	Cuts []Cut `json:"cuts,omitempty"`
}

// A Cut is the end of an old Traefik that still had streams.
type Cut struct {
	At      time.Time `json:"at"`
	Streams int       `json:"streams"`
	Why     string    `json:"why"`
	Logged  bool      `json:"logged,omitempty"` // see [Order.Logged]
}

func (c Cut) String() string {
	streams := strconv.Itoa(c.Streams) + " open connections were"
	if c.Streams == 1 {
		streams = "1 open connection was"
	}
	return fmt.Sprintf("%s cut at %s, because %s", streams, c.At.UTC().Format(time.RFC3339), c.Why)
}

// Unbound is a port that could not be bound, and why.
type Unbound struct {
	Port  Port   `json:"port"`
	Cause string `json:"cause"`
}

// Client talks to the supervisor that listens on the Unix socket of this path.
type Client string

const clientTimeout = 5 * time.Second

// Send gives an order, and returns the status without waiting for the outcome.
func (socket Client) Send(order Order) (status Status, _ error) {
	body, err := json.Marshal(order)
	if err != nil {
		return status, err
	}
	web := http.Client{Timeout: clientTimeout, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", string(socket))
		},
	}}
	reply, err := web.Post("http://supervisor/", "application/json", bytes.NewReader(body))
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return status, fmt.Errorf("cannot reach the supervisor: %w", failure.Err)
	} else if err != nil {
		return status, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		words, _ := io.ReadAll(reply.Body) // They only add to the error.
		return status, fmt.Errorf("the supervisor answers %s: %s", reply.Status, strings.TrimSpace(string(words)))
	}
	return status, json.NewDecoder(reply.Body).Decode(&status)
}

// Await gives an order to a supervisor that may be only starting, and waits until
// it is no longer busy. If patience runs out first, the status says so. If the supervisor
// dies meanwhile, the wait goes on with the next, which has the order from its file.
func (socket Client) Await(order Order, patience time.Duration) (Status, error) {
	var status Status
	var err error
	heard := time.Now()
	poll.Pace{First: 2 * time.Millisecond, Longest: 25 * time.Millisecond}.Within(patience, func() bool {
		status, err = socket.Send(order)
		if err != nil {
			return time.Since(heard) > clientTimeout
		}
		order, heard = Order{}, time.Now()
		return !status.Busy
	})
	return status, err
}

// call is an order on its way to the supervisor's one goroutine.
type call struct {
	order  Order
	answer chan Status
}

// listen takes orders on a Unix socket, which no route can lead to.
func listen(socket string, calls chan<- call) (io.Closer, error) {
	os.Remove(socket) // A supervisor that was killed leaves its own.
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	server := &http.Server{ReadHeaderTimeout: clientTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := call{answer: make(chan Status, 1)}
		if err := json.NewDecoder(r.Body).Decode(&c.order); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		select {
		case calls <- c:
			_ = json.NewEncoder(w).Encode(<-c.answer) // A hook that has gone needs no answer.
		case <-r.Context().Done():
		}
	})}
	go server.Serve(listener) //nolint:errcheck // It ends when it is closed.
	return server, nil
}
