package workloadtest

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"gopkg.in/yaml.v3"
)

// This file passes the requests about the plan and its services on to the container's [Pebble].

func (c *Container) getPlan(*http.Request) (any, error) {
	text, err := yaml.Marshal(c.pebble.Parsed())
	return string(text), err
}

func (c *Container) addLayer(r *http.Request) (any, error) {
	var request struct {
		Label, Layer string
		Combine      bool
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	if err != nil {
		return nil, err
	}
	return true, c.pebble.AddYAML(request.Label, []byte(request.Layer), request.Combine)
}

func (c *Container) listChecks(*http.Request) (any, error) {
	type info struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	}
	infos := []info{}
	for _, name := range slices.Sorted(maps.Keys(c.pebble.Parsed().Checks)) {
		infos = append(infos, info{name, either(c.failing[name], "down", "up")})
	}
	return infos, nil
}

func (c *Container) listServices(*http.Request) (any, error) {
	type info struct {
		Name    string `json:"name"`
		Current string `json:"current"`
	}
	infos := []info{}
	for _, name := range slices.Sorted(maps.Keys(c.pebble.Parsed().Services)) {
		infos = append(infos, info{name, either(c.pebble.Up(name), "active", "inactive")})
	}
	return infos, nil
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func (c *Container) changeServices(r *http.Request) (any, error) {
	var request struct {
		Action   string
		Services []string
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	if err != nil {
		return nil, err
	}
	stop, start, err := c.pebble.Order(request.Action, request.Services)
	if err != nil {
		return nil, err
	}
	ch := c.newChange()
	ch.finish(c.pebble.StopAndStart(stop, start))
	return ch, nil
}

func (c *Container) signal(r *http.Request) (any, error) {
	var request struct {
		Signal   string
		Services []string
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	if err != nil {
		return nil, err
	}
	return true, c.pebble.Signal(request.Signal, request.Services)
}
