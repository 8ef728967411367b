package admission

import (
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/schema"
)

// A use is a value that a tenant gives a setting.
type use struct{ field, value string }

// uses returns every value that the tenant gives any of the settings.
func (t *Tenant) uses(settings ...schema.Setting) (found []use) {
	for _, s := range schema.ObjectSpaces {
		for name, object := range schema.Sorted(t.Vetted.Objects(s)) {
			for _, at := range settings {
				if at.Kind != s.Kind {
					continue
				}
				for _, value := range schema.ValuesAt(object, at.Path) {
					found = append(found, use{s.Field(name) + "." + strings.ReplaceAll(at.Path, ".*", ""), value})
				}
			}
		}
	}
	return found
}
