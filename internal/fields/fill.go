// Package fields reads the tags of a charm author's struct: to fill it from a bag, to
// write it as one, and to say what is wrong with it.
package fields

import (
	"cmp"
	"encoding"
	"encoding/json"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/holdfast-ingress/holdfast/internal/quote"
)

// An Error is a field whose value will not do.
type Error struct {
	Field string // its path on the wire, such as "mirrors[1].url"
	Cause string
}

func (e *Error) Error() string { return e.Field + ": " + e.Cause }

// fieldError says what a field should be: as its tag "want" has it, or else as given.
func fieldError(field reflect.StructField, path, want, got string, hidden bool) *Error {
	want = cmp.Or(field.Tag.Get("want"), want)
	if (hidden || isHidden(field)) && got != "" {
		return &Error{path, "expected " + want}
	}
	return &Error{path, quote.Expected(want, got)}
}

func isHidden(field reflect.StructField) bool { return field.Tag.Get("secret") == "true" }

// keyOf returns a field's name on the wire, or "" if it has none.
func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	if key == "-" || !field.IsExported() || field.Anonymous && key == "" {
		return ""
	}
	return cmp.Or(key, field.Name)
}

// Keys returns the names that a struct's fields have on the wire.
func Keys(t reflect.Type) (keys []string) {
	for _, field := range reflect.VisibleFields(t) {
		if keyOf(field) != "" {
			keys = append(keys, keyOf(field))
		}
	}
	return keys
}

// keyed yields the fields that have a name on the wire, of the struct that value points to.
func keyed(value any) iter.Seq2[reflect.StructField, reflect.Value] {
	return func(yield func(reflect.StructField, reflect.Value) bool) {
		v := reflect.ValueOf(value).Elem()
		for _, field := range reflect.VisibleFields(v.Type()) {
			own, err := v.FieldByIndexErr(field.Index)
			if keyOf(field) != "" && err == nil && !yield(field, own) {
				return
			}
		}
	}
}

// Fill sets the fields of a struct from the keys that they name, and reports whether the
// bag has any of those. A field that stands for a secret gets only its URI.
func Fill(value any, bag map[string]string) (found bool, err error) {
	for field, into := range keyed(value) {
		text := bag[keyOf(field)]
		if text == "" {
			continue
		}
		found = true
		if isSecret(field.Type) {
			into = allocated(into).Field(uriField)
		}
		if !decode(text, into) {
			return true, fieldError(field, keyOf(field), describeType(into.Type()), text, isSecret(field.Type))
		}
	}
	return found, nil
}

// allocated follows a pointer, which it first points at a zero value if it is nil.
func allocated(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
	}
	return reflect.Indirect(v)
}

// decode reads a value in either way that charms write one: as JSON, or as plain text.
// It reports whether one of them fits.
func decode(text string, into reflect.Value) bool {
	quoted, _ := json.Marshal(text) // A string cannot fail.
	forms := []string{text, string(quoted)}
	if word := strings.ToLower(strings.TrimSpace(text)); word == "true" || word == "false" {
		forms = append(forms, word) // Python writes "True".
	}
	for _, form := range forms {
		value := reflect.New(into.Type())
		if json.Unmarshal([]byte(form), value.Interface()) == nil {
			into.Set(value.Elem())
			return true
		}
	}
	return false
}

// Encode undoes [Fill]. Text is written as it is, and all else as JSON. A field that is nil,
// or is zero and marked omitempty or omitzero, gets the empty value that deletes a key.
func Encode(value any) (map[string]string, error) {
	bag := map[string]string{}
	for field, own := range keyed(value) {
		key, options := keyOf(field), strings.Split(field.Tag.Get("json"), ",")[1:]
		bag[key] = ""
		if isSecret(field.Type) || own.IsZero() && (slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")) {
			continue
		}
		encoded, err := json.Marshal(own.Addr().Interface())
		if err != nil {
			return nil, &Error{key, err.Error()}
		}
		var text string // It stays empty for null.
		if json.Unmarshal(encoded, &text) != nil {
			text = string(encoded)
		}
		bag[key] = text
	}
	return bag, nil
}

func describeType(t reflect.Type) string {
	switch value := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return describeType(t.Elem())
	case implements[encoding.TextUnmarshaler](t):
		return "a valid " + t.Name()
	case value.CanInt(), value.CanUint():
		return "an integer"
	case value.CanFloat():
		return "a number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a JSON list, with " + describeType(t.Elem()) + " for each item"
	case t.Kind() == reflect.String:
		return "a string"
	}
	return "a JSON object of the right shape"
}

func implements[Interface any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Interface]())
}
