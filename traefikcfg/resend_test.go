package traefikcfg_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
	"github.com/holdfast-ingress/holdfast/traefikcfg"
)

func TestOnlyAReadIsSentAgain(t *testing.T) {
	t.Parallel()
	r := start(t, 3)
	var arrived atomic.Int32
	// Like one that stops, it closes the connection that a request was just written to.
	closing := r.backend(func(http.ResponseWriter, *http.Request) {
		arrived.Add(1)
		panic(http.ErrAbortHandler)
	})
	failing := func(w http.ResponseWriter, request *http.Request) {
		arrived.Add(1)
		size, _ := io.Copy(io.Discard, request.Body)
		w.Header().Set("Trailer", "Size")
		w.WriteHeader(http.StatusBadGateway)
		w.(http.Flusher).Flush()
		fmt.Fprint(w, `{"name": "its own page"}`)
		w.Header().Set("Size", fmt.Sprint(size))
	}
	shop := r.route("lab-shop")
	shop.Backends = append(shop.Backends, closing)
	routes := []traefikcfg.Route{shop, {Name: "lab-failing", Backends: []string{r.backend(failing), r.backend(failing)}, Port: backendPort}}
	for _, crowd := range []int{0, 70} { // With many routes, the routers have parents.
		for i := range crowd {
			routes = append(routes, traefikcfg.Route{Name: fmt.Sprint("lab-other", i)})
		}
		arrived.Store(0)
		r.serve(routes...)
		for range 4 {
			assert.Equal(r, "lab-shop", r.who(plainURL+"/lab-shop"))
		}
		assert.Positive(r, arrived.Swap(0))
	}

	reply := r.get(plainURL + "/lab-failing")
	assert.Equal(r, []any{502, "its own page", int32(2)}, []any{reply.Status, reply.Echo.Name, arrived.Swap(0)})

	large := strings.Repeat("x", 1<<20)
	for method, body := range map[string]string{"POST": "", "PUT": large, "DELETE": "", "GET": large} {
		reply, err := testbed.Ask(r.client, method, plainURL+"/lab-failing", body)
		require.NoError(r, err)
		assert.Equal(r, []any{502, int32(1)}, []any{reply.Status, arrived.Swap(0)}, method)
	}

	request, err := http.NewRequest(http.MethodGet, plainURL+"/lab-failing", nil)
	require.NoError(r, err)
	request.Header.Set("Te", "trailers")
	response, err := r.client.Do(request)
	require.NoError(r, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	require.NoError(r, err)
	assert.Equal(r, "0", response.Trailer.Get("Size"))
}
