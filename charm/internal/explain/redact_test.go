package explain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/charm/internal/explain"
)

func TestRedactRemovesSecretsAndNothingElse(t *testing.T) {
	got, err := explain.Redact([]byte(`# secrets {"users":["hunter2"]}
{"http":{
  "routers":{"token-router":{"rule":"Path('/token')","service":"token-service"}},
  "services":{"token-service":{"loadBalancer":{"servers":[{"url":"http://a.test"},{"url":"http://me:hunter2@b.test"}]}}},
  "middlewares":{"a":{"basicAuth":{"Users":["op:hunter2"]}},"b":{"headers":{"customRequestHeaders":{"X-Api":"hunter2"}}},
    "c":{"plugin":{"oidc":{"clientSecret":123456,"other":"-----BEGIN PRIVATE KEY-----"}}}}},
 "tls":{"certificates":[{"certFile":"public","keyFile":"hunter2"}]}}`))
	require.NoError(t, err)
	assert.NotContains(t, got, "hunter2")
	assert.YAMLEq(t, `
http:
  routers: {token-router: {rule: "Path('/token')", service: token-service}}
  services: {token-service: {loadBalancer: {servers: [{url: "http://a.test"}, {url: <redacted>}]}}}
  middlewares:
    a: {basicAuth: {Users: [<redacted>]}}
    b: {headers: {customRequestHeaders: {X-Api: <redacted>}}}
    c: {plugin: {oidc: {clientSecret: <redacted>, other: <redacted>}}}
tls: {certificates: [{certFile: public, keyFile: <redacted>}]}`, got)
}
