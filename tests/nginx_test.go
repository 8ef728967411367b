package tests_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

// Nothing here resolves a pod's name, so a split sends the blog's requests to another application's unit.
func TestABlogOnNginxRoute(t *testing.T) {
	const url, alias = "http://blog.example.test:8080/wp-admin", "http://www.example.test:8080/"
	s := deploy(newStory(t), 3)
	s.ingress("stand-in", 1)
	blog := s.model.Deploy("blog", nil)
	rel := s.model.Relate("edge:nginx-route", "blog:nginx-route")
	send := func(bag harness.Bag) {
		rel.SetAppBag(blog, bag)
		s.settle()
	}
	s.edge.Configure(harness.Config{"routes": "lab-blog: {split: {lab-stand-in: 100}}"})
	send(harness.Bag{
		"service-hostname": "blog.example.test", "additional-hostnames": "www.example.test", "service-name": "blog",
		"service-namespace": "lab", "service-port": "80", "owasp-modsecurity-crs": "True",
	})
	s.isBlocked("closed lab-blog: owasp-modsecurity-crs")
	s.visitor().gets(url, http.StatusForbidden)

	office := testbed.Address(s)
	send(harness.Bag{"owasp-modsecurity-crs": "", "whitelist-source-range": office})
	s.isActive()
	assert.Equal(s, "/wp-admin", s.visitor().from(office).reaches(url, "stand-in/0").Echo.Path)
	s.visitor().from(testbed.Address(s)).gets(alias, http.StatusForbidden)

	send(harness.Bag{"service-port": "banana"})
	s.isBlocked("service-port")
	s.visitor().from(office).reaches(alias, "stand-in/0")
	assert.Contains(s, s.act("explain", nil)["report"], "blog-0.blog-endpoints.lab.svc:80")
}
