package site

import (
	"errors"
	"fmt"
	"maps"
	"net/textproto"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/quote"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// headers are set on every response, by name. An empty value removes one.
type headers map[string]string

const (
	maxHeaders     = 50
	maxHeaderValue = 8 << 10
)

// framing are the headers that say where a response ends. A fixed value would break it.
var framing = []string{"Connection", "Content-Encoding", "Content-Length", "Trailer", "Transfer-Encoding", "Upgrade"}

func (h *headers) parse(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode && !isNone(node) {
		return expected("a map such as {X-Frame-Options: DENY}", scalar(node))
	}
	if len(node.Content) > 2*maxHeaders {
		return fmt.Errorf("more than the limit of %d headers", maxHeaders)
	}
	*h = headers{}
	for key, value := range entries(node) {
		name := textproto.CanonicalMIMEHeaderKey(strings.TrimSpace(key.Value))
		if !netname.Only(name, "-_") || len(name) > 100 {
			return expected("a header's name, of letters, digits and - _", key.Value)
		}
		if err := h.add(name, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (h headers) add(name string, value *yaml.Node) error {
	text := value.Value
	if value.Style&(yaml.FoldedStyle|yaml.LiteralStyle) != 0 { // A long value is written on several lines, and sent on one.
		text = strings.Join(strings.Fields(text), " ")
	}
	_, twice := h[name]
	switch {
	case twice:
		return errors.New("it is given twice")
	case slices.Contains(framing, name):
		return errors.New("only the backend can set it")
	case value.Kind != yaml.ScalarNode || value.Tag == "!!null":
		return errors.New(`expected text, in quotes if it has brackets, or "" to remove the header`)
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }):
		return fmt.Errorf("%s has a line break or another control character", quote.Value(text))
	case strings.ContainsAny(text, typed.CurlyQuotes):
		return errors.New("it has " + typed.RetypeQuotes)
	case len(text) > maxHeaderValue:
		return fmt.Errorf("longer than the limit of %d KiB", maxHeaderValue>>10)
	}
	h[name] = strings.TrimSpace(text)
	return nil
}

func (headers) scope() scope { return httpRoutes | tenants | defaults | subPaths }

func (h headers) render(d *draft) {
	if len(h) == 0 {
		return
	}
	d.before(d.name("headers", d.option.Routes[d.Key].Headers != nil), "headers", struct {
		Response headers `json:"customResponseHeaders"`
	}{h})
}

func (h headers) String() string {
	var each []string
	for _, name := range slices.Sorted(maps.Keys(h)) {
		each = append(each, name+": "+quote.Value(h[name]))
	}
	return "{" + strings.Join(each, ", ") + "}"
}
