package plan_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/charm/internal/fake"
	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/pki"
)

// transcript is what a command prints: for each hook, the lines of the outside view
// that it changed, in the order Traefik, Service, relations, status.
type transcript struct {
	lines []string
	view  []entry
	// costs adds each hook's reads that only some hooks need.
	costs   bool
	counted map[string]int
}

// entry is one line of the outside view.
type entry struct{ key, value string }

func (t *transcript) printf(format string, args ...any) {
	t.lines = append(t.lines, fmt.Sprintf(format, args...))
}

func (t *transcript) flush() string {
	text := strings.Join(t.lines, "\n")
	t.lines = nil
	return text
}

func (s *script) afterHook(run harness.Run) {
	title := string(run.Unit) + " " + run.Event.Name
	costs := s.costsOf(run)
	if s.costs && costs != "" {
		title += " (" + costs + ")"
	}
	if !s.observe(title) && s.costs && costs != "" {
		s.printf("%s", title)
	}
}

// costsOf names what a hook did that not every hook has to.
func (s *script) costsOf(run harness.Run) string {
	var costs []string
	for _, call := range run.Calls {
		if (call.Tool == "config-get" || call.Tool == "secret-get") && !slices.Contains(costs, call.Tool) {
			costs = append(costs, call.Tool)
		}
	}
	c := s.edge.Containers[run.Unit]
	if s.counted == nil {
		s.counted = map[string]int{}
	}
	grew := func(name, key string, count int) {
		if count > s.counted[key] {
			costs = append(costs, name)
		}
		s.counted[key] = count
	}
	grew("Kubernetes", "requests", s.edge.Service.Requests)
	grew("trial", "trials "+string(run.Unit), c.Trials)
	grew("waits for Traefik", "asks "+string(run.Unit), c.Asks)
	return strings.Join(costs, ", ")
}

// observe prints what has changed, if anything has, under a title.
func (s *script) observe(title string) (changed bool) {
	before, now := s.view, s.look()
	s.view = now
	var lines []string
	for _, old := range before {
		if !slices.ContainsFunc(now, func(e entry) bool { return e.key == old.key }) {
			lines = append(lines, "  "+old.key+": gone")
		}
	}
	for _, e := range now {
		if !slices.Contains(before, e) {
			lines = append(lines, "  "+e.key+": "+e.value)
		}
	}
	if len(lines) > 0 {
		s.lines = slices.Concat(s.lines, []string{title}, lines)
	}
	return len(lines) > 0
}

var listenAddress = regexp.MustCompile(`address: :(\d+(?:/udp)?)`)

// look returns all that an outsider can see of the proxy.
func (s *script) look() (view []entry) {
	add := func(key string, values ...string) {
		if value := strings.Join(values, " "); value != "" {
			view = append(view, entry{key, value})
		}
	}
	for _, unit := range s.edge.Units() {
		if c := s.edge.Containers[unit.Name()]; c != nil && c.Serving() {
			describeTraefik(string(unit.Name()), c, add)
		}
		add(string(unit.Name())+" opened in Juju", unit.Ports()...)
	}
	if service := s.edge.Service; service.Exists {
		add("service", describeService(service)...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.neighbours)) {
		if n := s.neighbours[name]; n.Life() != harness.Dead {
			add("tells "+name, describeBag(n.AppBag(s.edge.App))...)
		}
	}
	add("version", s.edge.WorkloadVersion())
	for _, unit := range s.edge.Units() {
		if status := unit.Status(); status.Message != "" {
			add(string(unit.Name())+" is", string(status.Name)+":", status.Message)
		}
	}
	return view
}

func describeTraefik(unit string, c *fake.Container, add func(string, ...string)) {
	var ports []string
	for _, match := range listenAddress.FindAllSubmatch(c.Static, -1) {
		ports = append(ports, string(match[1]))
	}
	slices.SortFunc(ports, func(a, b string) int { return strings.Compare(fmt.Sprintf("%9s", a), fmt.Sprintf("%9s", b)) })
	add(unit+" listens on", slices.DeleteFunc(ports, func(port string) bool { return port == "8082" })...)
	v := c.Serves()
	add(unit+" takes traffic", fmt.Sprint(v.Ready))
	for i, chain := range v.Certificates {
		leaf := fake.Must(pki.ParseCertificates(chain))[0]
		names := strings.Join(pki.Names(leaf), " ")
		if strings.HasSuffix(leaf.Subject.CommonName, "placeholder") {
			add(fmt.Sprint(unit, " certificate ", i+1), "the placeholder")
		} else {
			add(fmt.Sprint(unit, " certificate ", i+1), names, "until", leaf.NotAfter.Add(30e9).Format("Jan 2"))
		}
	}
	for _, r := range v.Routes {
		if r.TLS && slices.ContainsFunc(v.Routes, func(plain fake.ServedRoute) bool { return plain.Router+"-tls" == r.Router }) {
			continue
		}
		words := append([]string{"to"}, r.Backends...)
		if r.TCP {
			words = append(words, "from port", cmp.Or(c.Door(r.EntryPoint), "none"))
		}
		for _, guard := range []entry{{"closed", fmt.Sprint(r.Closed)}, {"allow", fmt.Sprint(r.Allow && !r.Closed)}, {"password", fmt.Sprint(r.Basic)}, {"forward-auth", fmt.Sprint(r.Forward)}} {
			if guard.value == "true" {
				words = append(words, "["+guard.key+"]")
			}
		}
		add(unit+" routes "+strings.TrimSuffix(strings.TrimPrefix(r.Router, "juju-"), "-router"), words...)
	}
	for _, user := range v.Users {
		add(unit+" lets in", strings.Split(user, ":")[0])
	}
}

func describeService(service *fake.Service) (words []string) {
	if service.Foreign {
		words = append(words, "somebody else's")
	}
	for _, port := range service.Spec.Ports {
		words = append(words, strings.TrimSuffix(fmt.Sprint(port.Number, ">", port.Target), ">0"))
	}
	spec := &service.Spec
	words = append(words, strings.Fields(strings.Join(slices.Concat([]string{spec.Type, spec.Class, spec.IP, spec.TrafficPolicy}, spec.SourceRanges, spec.Families), " "))...)
	if len(service.Spec.Annotations) > 0 {
		words = append(words, fmt.Sprint(service.Spec.Annotations))
	}
	return words
}

// describeBag leaves out what is long and the same in every story.
func describeBag(bag harness.Bag) (words []string) {
	for _, key := range slices.Sorted(maps.Keys(bag)) {
		var requests []struct {
			PEM string `json:"certificate_signing_request"`
		}
		switch {
		case key == "certificate_signing_requests" && json.Unmarshal([]byte(bag[key]), &requests) == nil:
			for _, wire := range requests {
				request := fake.Must(pki.ParseRequest(wire.PEM))
				words = append(words, fmt.Sprint("request", request.DNSNames, request.IPAddresses))
				words = append(words, request.Subject.Organization...)
			}
		case key == "ingress":
			words = append(words, strings.NewReplacer(`{"url": `, "", `"`, "", "{", "", "}", "").Replace(bag[key]))
		case len(bag[key]) < 100:
			words = append(words, key+"="+bag[key])
		}
	}
	return words
}
