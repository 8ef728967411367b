// Package tracing is the requirer of version 2 of the tracing interface: it
// learns where to send spans.
package tracing

import (
	"fmt"
	"strings"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/relation/internal/cos"
	"github.com/holdfast-ingress/holdfast/relation/internal/wire"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// Protocol is a way to send spans.
type Protocol string

// The protocols that a provider knows.
const (
	OTLPHTTP         Protocol = "otlp_http"
	OTLPGRPC         Protocol = "otlp_grpc"
	JaegerThriftHTTP Protocol = "jaeger_thrift_http"
	JaegerGRPC       Protocol = "jaeger_grpc"
	Zipkin           Protocol = "zipkin"
)

func (p Protocol) grpc() bool { return p == OTLPGRPC || p == JaegerGRPC }

func (p Protocol) known() bool {
	return p.grpc() || p == OTLPHTTP || p == JaegerThriftHTTP || p == Zipkin
}

// Require asks for a receiver of the protocol, and returns its URL, or "" while
// there is none. Of several relations, the oldest that has one is used. A
// provider whose data turns invalid is blocked, and its last good URL stays. An
// unknown protocol fails with [relation.ErrInvalidRequest].
//
// The URL has no final slash, and the caller appends the protocol's own path,
// such as "/v1/traces" for [OTLPHTTP]. For gRPC it is usually "host:port".
func Require(l *relation.Ledger, endpoint string, protocol Protocol) (url string, err error) {
	if !protocol.known() {
		return "", wire.InvalidRequest(fmt.Errorf("cannot require %s: unknown protocol %q", endpoint, protocol))
	}
	offers := func(tempo provider) bool { return tempo.App != nil && (*tempo.App)[protocol] != "" }
	e, err := relation.Track(l, endpoint, relation.Interface[receivers, relation.None]{Name: "tracing", DecodeApp: decode, Ready: offers})
	if err != nil {
		return "", err
	}
	e.Publish(hooks.Bag{"receivers": `["` + string(protocol) + `"]`})
	for _, tempo := range e.Remotes() {
		if offers(tempo) {
			return (*tempo.App)[protocol], nil
		}
	}
	return "", nil
}

type provider = relation.Remote[receivers, relation.None]

// receivers holds the URL of every protocol on offer, not just the one that we
// ask for: that can change in a hook which does not read the bag.
type receivers map[Protocol]string

func decode(bag hooks.Bag) (*receivers, error) {
	const key = "receivers"
	var listed []struct {
		Protocol struct {
			Name Protocol `json:"name"`
		} `json:"protocol"`
		URL string `json:"url"`
	}
	const want = "a JSON list of receivers, each with a protocol and a url"
	if err := wire.Field(bag, key, &listed, want); err != nil {
		return nil, err
	}
	if listed == nil {
		return nil, state.Expected(key, want, bag[key])
	}
	offered := receivers{}
	for i, receiver := range listed {
		protocol, url := receiver.Protocol.Name, receiver.URL
		if protocol == "" {
			return nil, state.Expected(fmt.Sprintf("%s[%d].protocol.name", key, i), "a protocol", "")
		}
		if !protocol.known() || offered[protocol] != "" {
			continue
		}
		checked := url
		if protocol.grpc() && url != "" && !strings.Contains(url, "://") {
			checked = "http://" + url
		}
		if err := cos.CheckURL(fmt.Sprintf("%s[%d].url", key, i), checked); err != nil {
			return nil, err
		}
		offered[protocol] = strings.TrimRight(url, "/")
	}
	return &offered, nil
}
