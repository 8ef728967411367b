package main

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/holdfast-ingress/holdfast/relation"
	"github.com/holdfast-ingress/holdfast/workload"
)

// prefix is the folder that has all of nginx's files.
const prefix = "/var/lib/edge"

//go:embed nginx.conf.tmpl
var source string

var configuration = template.Must(template.New("nginx.conf").Parse(source))

// nginx is the proxy in the workload's container.
type nginx struct {
	container *workload.Container
	listen    string
}

// render returns the configuration for routes, and the receipt that nginx shows once it
// has loaded that. A route's fields are safe to write as they are.
func (n nginx) render(routes []relation.Route) (conf []byte, receipt string) {
	var text strings.Builder
	if err := configuration.Execute(&text, map[string]any{"Listen": n.listen, "Routes": routes}); err != nil {
		panic(err) // Only a mistake in the template can fail.
	}
	receipt = fmt.Sprintf("%x", sha256.Sum256([]byte(text.String())))
	return []byte(strings.Replace(text.String(), "200 RECEIPT", "200 "+receipt, 1)), receipt
}

// A refusal is nginx's reason for not taking a configuration.
type refusal string

func (r refusal) Error() string { return "nginx refuses it: " + string(r) }

func refused(err error) bool { return errors.As(err, new(refusal)) }

// emergency finds the reason in nginx's log, without the process and the line number.
var emergency = regexp.MustCompile(`(?m)\[emerg\] (?:\d+#\d+: )?(.*?)(?: in /\S+)?$`)

// test runs "nginx -t" on a configuration with these routes.
func (n nginx) test(routes ...relation.Route) error {
	conf, _ := n.render(routes)
	if err := n.container.Write(prefix+"/trial.conf", conf, 0o644); err != nil {
		return err
	}
	_, err := n.container.Exec(workload.Command{Args: []string{"nginx", "-t", "-e", "stderr", "-p", prefix, "-c", "trial.conf"}})
	if exit, ok := errors.AsType[*workload.ExitError](err); ok {
		if reason := emergency.FindStringSubmatch(exit.Stderr); reason != nil {
			return refusal(reason[1])
		}
	}
	return err
}

// load has nginx serve routes. A reload lets requests in flight finish.
func (n nginx) load(routes []relation.Route) error {
	if n.serves(routes) {
		return nil
	}
	c := n.container
	conf, _ := n.render(routes)
	if err := c.Write(prefix+"/nginx.conf", conf, 0o644); err != nil {
		return err
	}
	service := workload.Service{Command: "nginx -e stderr -p " + prefix + " -c nginx.conf", Startup: "enabled"}
	if err := c.AddLayer("edge", workload.Layer{Services: map[string]workload.Service{"nginx": service}}); err != nil {
		return err
	}
	running, err := c.Running()
	if slices.Contains(running, "nginx") {
		err = c.Signal("SIGHUP", "nginx")
	} else if err == nil {
		err = c.Replan()
	}
	for deadline := time.Now().Add(5 * time.Second); err == nil && !n.serves(routes); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			err = errors.New("nginx has not loaded its configuration")
		}
	}
	return err
}

// serves reports whether nginx shows the receipt for routes.
func (n nginx) serves(routes []relation.Route) bool {
	client := http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + n.listen + "/.receipt")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	shown, _ := io.ReadAll(response.Body) // A part of it is no receipt.
	_, receipt := n.render(routes)
	return string(shown) == receipt
}
