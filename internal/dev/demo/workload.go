package demo

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/workload/workloadtest"
)

// workload is a deployment of the example charm, with a web server for each unit.
type workload struct {
	*harness.App
	port     int
	servers  []string // the units that have one
	relation *harness.Relation
	url      string // as it was first published
}

func (d *demo) deployWorkload(name, charm string, units int) *workload {
	// The container is a fake, so that each unit's server can be one that says who it is.
	w := &workload{App: d.model.DeployPacked(name, charm, harness.Units(units), workloadtest.New(d.t, "shop").Pods())}
	d.startServers(w)
	w.Configure(harness.Config{"port": w.port})
	return w
}

// startServers gives each new unit a server, and that server's address.
func (d *demo) startServers(w *workload) {
	for _, unit := range w.Units()[len(w.servers):] {
		name := string(unit.Name())
		server := testbed.StartHTTP(d.t, name, w.port)
		unit.SetAddress(server.Host)
		w.port, w.servers = server.Port, append(w.servers, name)
	}
}

// shownURL returns the URL in the workload's own status.
func (d *demo) shownURL(w *workload) string {
	status := w.Leader().Status()
	url, ok := strings.CutPrefix(status.Message, "serving at ")
	if !ok {
		d.t.Fatalf("cannot find a URL in the status of %s: it is %s, %q", w.Name(), status.Name, status.Message)
	}
	return url
}

// curl asks for the workload's URL until every unit has answered, and shows a
// reply from each. No request may fail, and the URL may not have changed.
func (d *demo) curl(w *workload) {
	if now := d.shownURL(w); now != w.url {
		d.t.Fatalf("cannot keep the URL of %s: it was %s, and is %s", w.Name(), w.url, now)
	}
	url := w.url + "/hello"
	replies := map[string]string{}
	// Traefik takes a moment to load a new backend.
	for deadline := time.Now().Add(30 * time.Second); len(replies) < len(w.servers); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("cannot reach every unit of %s: only %v answered", w.Name(), slices.Sorted(maps.Keys(replies)))
		}
		status, echo, err := d.get(url)
		d.t.Must("get "+url, err)
		if !slices.Contains(w.servers, echo.Name) || echo.Path != "/hello" {
			d.t.Fatalf("cannot get %s: %s answered, for %s", url, echo.Name, echo.Path)
		}
		replies[echo.Name] = fmt.Sprintf("%s from %s, which was asked for %s", status, echo.Name, echo.Path)
	}
	for _, unit := range w.servers {
		d.command("curl %s", url)
		d.show(replies[unit])
	}
}

// get goes by the URL alone, as a browser would.
func (d *demo) get(url string) (status string, echo testbed.Echo, _ error) {
	request, err := http.NewRequestWithContext(d.t.Context(), http.MethodGet, url, nil)
	if err != nil {
		return "", echo, err
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}
	reply, err := client.Do(request)
	if err != nil {
		return "", echo, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return "", echo, fmt.Errorf("the answer is %s", reply.Status)
	}
	err = json.NewDecoder(reply.Body).Decode(&echo)
	return reply.Status, echo, err
}
