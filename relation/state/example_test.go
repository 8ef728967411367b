package state_test

import (
	"fmt"
	"iter"

	"github.com/holdfast-ingress/holdfast/relation/state"
)

// One route goes from its request to a published URL, on a proxy with two replicas.
func Example() {
	type request struct{ Name string }
	ingress := &state.Endpoint[request]{Name: "ingress", Rules: state.Rules[request]{
		Offers: func(_ *state.Record[request], _ *state.Sender[request], wants *request) iter.Seq[state.Offer[request]] {
			return func(yield func(state.Offer[request]) bool) {
				if wants != nil {
					path := "/" + wants.Name
					yield(state.Offer[request]{Request: wants, Address: &state.Address{Path: path, URL: "http://gw.example" + path}})
				}
			}
		},
		Claims: func(_ *state.Record[request], _ *state.Sender[request], offer state.Offer[request]) []state.Claim {
			return []state.Claim{{Kind: "path", Name: "/" + offer.Request.Name}}
		},
	}}
	table := state.Table{Parts: []state.Part{ingress}}

	// The leader reads the requirer's bag.
	record := ingress.Meet(3)
	shop := record.Meet("")
	shop.Hear(state.Seen[request]{Reading: state.Valid, Request: &request{Name: "shop"}}, false)
	fmt.Println("heard:", table.Reports()[0].State)

	// The path is free, so the request is accepted in revision 1.
	table.Decide(nil)
	fmt.Println("decided:", table.Reports()[0].State, "at", shop.Target().Path)

	// The leader serves that revision, and its follower does not yet.
	evidence := &state.Evidence{Replicas: map[state.Unit]state.Progress{"edge/0": {Rev: 1}, "edge/1": {Rev: 0}}}
	record, waits := state.Advance(record, evidence)
	fmt.Println(waits[0].URL, "waits for", waits[0].For)

	// Once the follower has caught up, the leader may write the URL.
	evidence.Replicas["edge/1"] = state.Progress{Rev: 1}
	record, _ = state.Advance(record, evidence)
	fmt.Println("published:", record.Sender("").Published.URL)

	// Output:
	// heard: waiting
	// decided: ready at /shop
	// http://gw.example/shop waits for edge/1 to serve it
	// published: http://gw.example/shop
}
