package plan

import (
	"github.com/holdfast-ingress/holdfast/internal/admission"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file tells the operator how to unblock a sender.

// remedy names an option wherever one mends the problem. It never has the operator remove
// what is being served, be that a claim's holder or a route that is held.
func remedy(p *state.Problem) string {
	byOption := optionRemedy(p)
	switch {
	case byOption != "":
		return byOption
	case p.Holder != "":
		return "have " + p.Sender + " ask for something else; otherwise it is served once " + p.Holder + " lets go"
	}
	advice := "have " + p.Sender + " ask for something else"
	if p.Field != "" {
		advice = "have " + p.Sender + " send a valid " + p.Field + ", by mending its configuration or its charm"
	}
	if p.Held {
		return advice
	}
	return advice + ", or remove the relation"
}

// optionRemedy is empty if no option mends the problem.
func optionRemedy(p *state.Problem) string {
	tenant := p.Relation.Endpoint == RouteEndpoint
	heldByRoute := p.Holder != "" && p.HolderEndpoint != RouteEndpoint
	switch {
	case p.Contested == admission.KindTCPPort && p.Relation.Endpoint == PerUnitEndpoint:
		return "set or widen tcp_port_range, or have " + p.Sender + " use another port"
	case p.Contested == admission.KindAddress && !tenant:
		return "give " + p.Sender + " another host or path in the option routes"
	case p.Contested == admission.KindAddress && heldByRoute:
		return "have " + p.Sender + " ask for another address; or in the option routes, give " + p.Holder +
			" another host or path, or shared: true to let others below it"
	case (admission.IsOnHost(p.Contested) || p.Contested == kindHost) && !tenant:
		return "give " + p.Sender + " another host in the option routes"
	case p.Rule == subdomainRule:
		return "give " + p.Sender + " a host in the option routes"
	case p.Rule == admission.StaticSectionsOption:
		return "if you trust " + p.Sender + " with that section, add it to " + admission.StaticSectionsOption
	}
	return ""
}
