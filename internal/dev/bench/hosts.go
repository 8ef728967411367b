package bench

import (
	"fmt"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testca"
)

func (b *bench) hosts() error { return b.moves("hosts", shape{perApp, 1, 200, 1}) }

// certifyHosts gives each requirer a host of its own, and has an authority sign every request.
func (s *site) certifyHosts(apps int) {
	var routes strings.Builder
	for i := range apps {
		fmt.Fprintf(&routes, "%s-app%d: {host: site%[2]d.example.test}\n", s.model.Name(), i)
	}
	s.edge.Configure(harness.Config{"routes": routes.String()})
	issuer := s.model.Deploy("ca", nil)
	relation := s.model.Relate("edge:certificates", "ca:certificates")
	s.model.Settle()

	ca := testca.New("Bench")
	var answers []testca.Answer
	for _, request := range testca.Requests(relation.AppBag(s.edge)) {
		answer, err := ca.Sign(request, testca.Leaf{From: -time.Hour, Until: 90 * 24 * time.Hour})
		s.t.Must("sign a request", err)
		answers = append(answers, answer)
	}
	if len(answers) != apps { // Nothing is served on the proxy's own host.
		s.t.Fatalf("cannot go on: there are %d requests for %d hosts", len(answers), apps)
	}
	relation.SetAppBag(issuer, testca.Bag(answers...))
	s.settle()
	time.Sleep(quiet)
}
