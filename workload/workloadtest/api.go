package workloadtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strconv"
)

// api is the part of Pebble's HTTP API that the fake has.
func (c *Container) api() http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(*http.Request) (any, error){
		"GET /v1/plan":      c.getPlan,
		"POST /v1/layers":   c.addLayer,
		"GET /v1/services":  c.listServices,
		"POST /v1/services": c.changeServices,
		"POST /v1/signals":  c.signal,
		"GET /v1/checks":    c.listChecks,
		"POST /v1/exec":     c.exec,
		"POST /v1/files":    c.changeFiles,
		"/": func(r *http.Request) (any, error) {
			return nil, fmt.Errorf("the fake Pebble has no %s %s", r.Method, r.URL.Path)
		},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c.mu.Lock()
			defer c.mu.Unlock()
			result, err := answer(r)
			_ = json.NewEncoder(w).Encode(reply(result, err)) // The client may have gone.
		})
	}
	mux.HandleFunc("GET /v1/files", c.getFiles)
	mux.HandleFunc("GET /v1/changes/{id}/wait", c.await)
	mux.HandleFunc("GET /v1/tasks/{id}/websocket/{stream}", c.stream)
	return mux
}

// envelope is what every answer of Pebble's comes in.
type envelope struct {
	Type   string `json:"type"`
	Status int    `json:"status-code"`
	Change string `json:"change,omitempty"`
	Result any    `json:"result"`
}

type refusal struct {
	Kind    string `json:"kind,omitempty"`
	Message string `json:"message"`
}

func reply(result any, err error) envelope {
	switch started, async := result.(*change); {
	case errors.Is(err, fs.ErrNotExist):
		return envelope{Type: "error", Status: http.StatusNotFound, Result: refusal{"not-found", err.Error()}}
	case err != nil:
		return envelope{Type: "error", Status: http.StatusBadRequest, Result: refusal{Message: err.Error()}}
	case async:
		return envelope{Type: "async", Status: http.StatusAccepted, Change: started.ID, Result: map[string]string{"task-id": started.ID}}
	}
	return envelope{Type: "sync", Status: http.StatusOK, Result: result}
}

// change is work that a client waits for. It has one task, with the same ID.
type change struct {
	ID    string  `json:"id"`
	Ready bool    `json:"ready"`
	Err   string  `json:"err,omitempty"`
	Tasks [1]task `json:"tasks"`

	done    chan struct{}
	process *process // set if it runs a command
}

type task struct {
	Data struct {
		ExitCode int `json:"exit-code"`
	} `json:"data"`
}

func (c *Container) newChange() *change {
	started := &change{ID: strconv.Itoa(len(c.changes)), done: make(chan struct{})}
	c.changes = append(c.changes, started)
	return started
}

func (ch *change) finish(err error) {
	if ch.Ready = true; err != nil {
		ch.Err = err.Error()
	}
	close(ch.done)
}

// changeOf returns the change that a request's path names, or nil.
func (c *Container) changeOf(r *http.Request) *change {
	c.mu.Lock()
	defer c.mu.Unlock()
	if id, err := strconv.Atoi(r.PathValue("id")); err == nil && id >= 0 && id < len(c.changes) {
		return c.changes[id]
	}
	return nil
}

func (c *Container) await(w http.ResponseWriter, r *http.Request) {
	ch := c.changeOf(r)
	if ch == nil {
		http.NotFound(w, r)
		return
	}
	select {
	case <-ch.done:
		_ = json.NewEncoder(w).Encode(reply(*ch, nil))
	case <-r.Context().Done():
	}
}
