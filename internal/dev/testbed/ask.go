package testbed

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// Ask makes one request, and reads all of its reply. Each header is "Name: value".
func Ask(client *http.Client, method, url, body string, headers ...string) (Reply, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header[name] = append(request.Header[name], value)
		}
	}
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	reply := Reply{Status: response.StatusCode, Header: response.Header}
	text, err := io.ReadAll(response.Body)
	_ = json.Unmarshal(text, &reply.Echo) // only a backend answers with one
	return reply, err
}
