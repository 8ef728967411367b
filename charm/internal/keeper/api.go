package keeper

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/holdfast-ingress/holdfast/internal/poll"
)

// API implements [Container].
func (p *Pebble) API(path string, patience time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return await(ctx, "http://"+p.pod.APIAddress()+path)
}

// await asks for a URL until it answers 200. It fails with the last answer.
func await(ctx context.Context, url string) ([]byte, error) {
	// The zero Transport uses no proxy, whatever the model's settings are.
	web := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	var body []byte
	failure := context.DeadlineExceeded
	answered := poll.Pace{First: 2 * time.Millisecond, Longest: 50 * time.Millisecond}.Until(ctx, func() bool {
		var err error
		body, err = get(ctx, &web, url)
		if ctx.Err() == nil {
			failure = err
		}
		return err == nil
	})
	if !answered {
		return nil, failure
	}
	return body, nil
}

func get(ctx context.Context, web *http.Client, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	reply, err := web.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its API answers %s", reply.Status)
	}
	return io.ReadAll(reply.Body)
}
