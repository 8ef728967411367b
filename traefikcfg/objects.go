package traefikcfg

import (
	"github.com/holdfast-ingress/holdfast/internal/schema"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file has the services, middlewares and TLS options that we write ourselves.

func newSection(routes int) schema.Section {
	return schema.Section{
		Middlewares: map[string]any{}, Transports: map[string]any{},
		Routers: make(map[string]*schema.Router, routes), Services: make(map[string]any, routes),
	}
}

// service has exactly one of its pointers set.
type service struct {
	Middlewares  []string      `json:"middlewares,omitempty"` // from Traefik 3.7
	LoadBalancer *loadBalancer `json:"loadBalancer,omitempty"`
	Failover     *failover     `json:"failover,omitempty"`
	Weighted     *weighted     `json:"weighted,omitempty"`
}

type loadBalancer struct {
	Servers            []server            `json:"servers"`               // none answers 503
	HealthCheck        any                 `json:"healthCheck,omitempty"` // a *healthCheck or a *tcpHealthCheck
	PassiveHealthCheck *passiveHealthCheck `json:"passiveHealthCheck,omitempty"`
	Sticky             *sticky             `json:"sticky,omitempty"`
	Transport          string              `json:"serversTransport,omitempty"`
}

type server struct {
	URL     string `json:"url,omitempty"`
	Address string `json:"address,omitempty"`
	Weight  int    `json:"weight,omitempty"`
}

type healthCheck struct {
	state.HealthCheck
	UnhealthyInterval string `json:"unhealthyInterval,omitempty"`
	FollowRedirects   *bool  `json:"followRedirects,omitempty"`
}

type passiveHealthCheck struct {
	MaxFailedAttempts int    `json:"maxFailedAttempts"`
	FailureWindow     string `json:"failureWindow"` // and how long the backend then rests
}

type tcpHealthCheck struct {
	Interval string `json:"interval"`
	Timeout  string `json:"timeout"`
}

type failover struct {
	Service  string          `json:"service"`
	Fallback string          `json:"fallback"`
	Errors   *failoverErrors `json:"errors,omitempty"`
}

type failoverErrors struct {
	Status              []string `json:"status"`
	MaxRequestBodyBytes int      `json:"maxRequestBodyBytes"`
}

type weighted struct {
	Services []weightedPart `json:"services"`
	Sticky   *sticky        `json:"sticky,omitempty"`
}

type weightedPart struct {
	Name   string `json:"name"`
	Weight int    `json:"weight"`
}

type sticky struct {
	Cookie cookie `json:"cookie"`
}

type cookie struct {
	Name     string `json:"name"`
	HTTPOnly bool   `json:"httpOnly"`
	Secure   bool   `json:"secure,omitempty"`
}

type transport struct {
	ServerName          string             `json:"serverName,omitempty"`
	RootCAs             []string           `json:"rootCAs"`
	MaxIdleConnsPerHost int                `json:"maxIdleConnsPerHost"`
	Timeouts            forwardingTimeouts `json:"forwardingTimeouts,omitzero"`
}

type forwardingTimeouts struct {
	Dial           string `json:"dialTimeout,omitempty"`
	ResponseHeader string `json:"responseHeaderTimeout,omitempty"`
}

// middleware has exactly one field set.
type middleware struct {
	StripPrefix      *stripPrefix      `json:"stripPrefix,omitempty"`
	ReplacePathRegex *replacePathRegex `json:"replacePathRegex,omitempty"`
	AddPrefix        *addPrefix        `json:"addPrefix,omitempty"`
	Buffering        *buffering        `json:"buffering,omitempty"`
	Errors           *errorPage        `json:"errors,omitempty"`
	BasicAuth        *basicAuth        `json:"basicAuth,omitempty"`
	ForwardAuth      *forwardAuth      `json:"forwardAuth,omitempty"`
	IPAllowList      *ipAllowList      `json:"ipAllowList,omitempty"`
	RateLimit        *rateLimit        `json:"rateLimit,omitempty"`
	Compress         *struct{}         `json:"compress,omitempty"`
	RedirectRegex    *redirectRegex    `json:"redirectRegex,omitempty"`
	ReplacePath      *replacePath      `json:"replacePath,omitempty"`
	Headers          *headers          `json:"headers,omitempty"`
	Retry            *retry            `json:"retry,omitempty"`
}

type redirectRegex struct {
	Regex       string `json:"regex"`
	Replacement string `json:"replacement"`
	Permanent   bool   `json:"permanent"`
}

type replacePath struct {
	Path string `json:"path"`
}

type headers struct {
	Request map[string]string `json:"customRequestHeaders"` // an empty value removes one
}

type retry struct {
	Attempts        int    `json:"attempts"`
	InitialInterval string `json:"initialInterval,omitempty"`
}

type stripPrefix struct {
	Prefixes []string `json:"prefixes"`
}

type replacePathRegex struct {
	Regex       string `json:"regex"`
	Replacement string `json:"replacement"`
}

type errorPage struct {
	Status  []string `json:"status"`
	Service string   `json:"service"`
	Query   string   `json:"query,omitempty"`
}

type addPrefix struct {
	Prefix string `json:"prefix"`
}

type buffering struct {
	MaxRequestBodyBytes int64 `json:"maxRequestBodyBytes"`
}

type basicAuth struct {
	Users        []string `json:"users,omitempty"`
	UsersFile    string   `json:"usersFile,omitempty"`
	RemoveHeader bool     `json:"removeHeader"`
}

type forwardAuth struct {
	Address string     `json:"address"`
	Trust   bool       `json:"trustForwardHeader"`
	Headers []string   `json:"authResponseHeaders,omitempty"`
	Pattern string     `json:"authResponseHeadersRegex,omitempty"`
	TLS     *clientTLS `json:"tls,omitempty"`
}

type clientTLS struct {
	CA string `json:"ca"`
}

type ipAllowList struct {
	SourceRange      []string    `json:"sourceRange"`
	IPStrategy       *ipStrategy `json:"ipStrategy,omitempty"`
	RejectStatusCode int         `json:"rejectStatusCode,omitempty"`
}

type rateLimit struct {
	Average         int              `json:"average"`
	Burst           int              `json:"burst"`
	SourceCriterion *sourceCriterion `json:"sourceCriterion,omitempty"`
}

type sourceCriterion struct {
	IPStrategy *ipStrategy `json:"ipStrategy"`
}

type ipStrategy struct {
	ExcludedIPs []string `json:"excludedIPs,omitempty"`
	Depth       int      `json:"depth,omitempty"`
}

type tlsOptions struct {
	MinVersion   string      `json:"minVersion"`
	CipherSuites []string    `json:"cipherSuites"`
	ClientAuth   *clientAuth `json:"clientAuth,omitempty"`
}

type clientAuth struct {
	CAs  []string `json:"caFiles"`
	Type string   `json:"clientAuthType"`
}
