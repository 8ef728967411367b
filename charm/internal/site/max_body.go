package site

import (
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// maxBody is the most bytes that a request's body may have, before the client gets 413. Less
// than zero is no limit, whatever the default.
type maxBody int64

// units are powers of 1,024 however they are written, as nginx has them.
const units = "kmg"

func (m *maxBody) parse(node *yaml.Node) error {
	if isNone(node) {
		*m = -1
		return nil
	}
	text, unit := strings.TrimSuffix(strings.TrimSuffix(typed.Word(scalar(node)), "b"), "i"), 1.0
	if i := strings.IndexAny(units, text[max(len(text)-1, 0):]); i >= 0 {
		text, unit = text[:len(text)-1], float64(int64(1)<<(10*(i+1)))
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if size := number * unit; err == nil && size >= 1 && size <= 1<<40 {
		*m = maxBody(size)
		return nil
	}
	return expected("a size such as 10MiB, or none", scalar(node))
}

func (maxBody) scope() scope { return httpRoutes | defaults | subPaths }

func (m maxBody) render(d *draft) { d.route.MaxBody = max(int64(m), 0) }

func (m maxBody) String() string {
	if m < 0 {
		return none
	}
	unit := "B"
	for i := 0; i < len(units) && m%1024 == 0; i++ {
		m, unit = m/1024, strings.ToUpper(units[i:i+1])+"iB"
	}
	return strconv.FormatInt(int64(m), 10) + unit
}
