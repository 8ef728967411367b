package relation

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/go-playground/validator/v10"

	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/relation/state"
)

// This file reads a struct's tags: to fill it from a bag, and to say what is wrong with it.

// standardRules judges the structs of charm authors. It is built on first use.
var standardRules = sync.OnceValue(func() *validator.Validate { return validator.New(validator.WithRequiredStructEnabled()) })

// decodeStruct returns the valid T in a bag. A bag that has none of its keys holds no value.
func decodeStruct[T any](bag hooks.Bag) (*T, error) {
	value, found, err := fill[T](bag)
	if found && err == nil {
		err = judgeStruct(value)
	}
	if !found || err != nil {
		return nil, err
	}
	return value, nil
}

// fill makes a T from the keys that its fields name, and reports whether there are any.
func fill[T any](bag hooks.Bag) (value *T, found bool, err error) {
	value = new(T)
	fields := reflect.ValueOf(value).Elem()
	for _, field := range reflect.VisibleFields(fields.Type()) {
		key := keyOf(field)
		into, err := fields.FieldByIndexErr(field.Index)
		if key == "" || bag[key] == "" || err != nil {
			continue
		}
		if found = true; !decodeValue(bag[key], into) {
			return nil, true, fieldFault(field, key, describeType(field.Type), bag[key])
		}
	}
	return value, found, nil
}

// keyOf returns a field's name on the wire, or "" if it has none.
func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	if key == "-" || !field.IsExported() || field.Anonymous && key == "" {
		return ""
	}
	return cmp.Or(key, field.Name)
}

// decodeValue reads a value in either way that charms write one: as JSON, or as
// plain text. It reports whether one of them fits.
func decodeValue(text string, into reflect.Value) bool {
	quoted, _ := json.Marshal(text) // A string cannot fail.
	forms := []string{text, string(quoted)}
	if word := strings.ToLower(strings.TrimSpace(text)); word == "true" || word == "false" {
		forms = append(forms, word) // Python writes "True".
	}
	for _, form := range forms {
		if value := reflect.New(into.Type()); json.Unmarshal([]byte(form), value.Interface()) == nil {
			into.Set(value.Elem())
			return true
		}
	}
	return false
}

func describeType(t reflect.Type) string {
	switch value := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return describeType(t.Elem())
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "a valid " + t.Name()
	case value.CanInt(), value.CanUint():
		return "an integer"
	case value.CanFloat():
		return "a number"
	case t.Kind() == reflect.Bool:
		return wantBool
	case t.Kind() == reflect.Slice:
		return "a JSON list, with " + describeType(t.Elem()) + " for each item"
	case t.Kind() == reflect.String:
		return "a string"
	}
	return "a JSON object of the right shape"
}

// judgeStruct applies an author's tags, and then the struct's own Validate method.
func judgeStruct(value any) error {
	if err := validate(standardRules(), value); err != nil {
		return err
	}
	if own, ok := value.(interface{ Validate() error }); ok {
		if err := own.Validate(); err != nil {
			return state.AsFault(err)
		}
	}
	return nil
}

// validate returns the fault of the first field of a struct that breaks its rule,
// under the field's name on the wire.
func validate(rules *validator.Validate, value any) error {
	failures, failed := errors.AsType[validator.ValidationErrors](rules.Struct(value))
	if !failed {
		return nil
	}
	failure := failures[0]
	t := reflect.TypeOf(value).Elem()
	path, field := wirePath(t, strings.TrimPrefix(failure.StructNamespace(), t.Name()+"."))
	var got string
	if v := reflect.Indirect(reflect.ValueOf(failure.Value())); v.IsValid() && failure.Tag() != "required" {
		got = fmt.Sprint(v)
	}
	return fieldFault(field, path, describeRule(failure), got)
}

// wirePath turns Go's path to a field, such as "Servers[0].Port", into the wire's.
// The field that it returns is secret if any on the way is.
func wirePath(t reflect.Type, namespace string) (string, reflect.StructField) {
	var path []string
	var field reflect.StructField
	var secret reflect.StructTag
	for part := range strings.SplitSeq(namespace, ".") {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map {
			t = t.Elem()
		}
		name, _, _ := strings.Cut(part, "[")
		next, found := reflect.StructField{}, false
		if t.Kind() == reflect.Struct {
			next, found = t.FieldByName(name)
		}
		if !found { // The dot was in the key of a map.
			path = append(path, part)
			continue
		}
		if field, t = next, next.Type; isSecret(field) {
			secret = ` secret:"true"`
		}
		if key := keyOf(field); key != "" {
			path = append(path, key+part[len(name):])
		}
	}
	field.Tag += secret
	return strings.Join(path, "."), field
}

func isSecret(field reflect.StructField) bool { return field.Tag.Get("secret") == "true" }

func describeRule(failure validator.FieldError) string {
	switch param := failure.Param(); failure.Tag() {
	case "required":
		return "a value"
	case "oneof":
		return "one of " + strings.Join(strings.Fields(param), ", ")
	case "min", "gte":
		return "at least " + param + measureOf(failure.Kind())
	case "max", "lte":
		return "at most " + param + measureOf(failure.Kind())
	case "url", "http_url", "uri", "hostname", "hostname_port", "fqdn", "ip", "cidr", "email":
		return "a valid " + failure.Tag()
	default:
		return "a value that passes " + strings.TrimSuffix(failure.Tag()+"="+param, "=")
	}
}

func measureOf(kind reflect.Kind) string {
	switch kind {
	case reflect.String:
		return " characters"
	case reflect.Slice, reflect.Map:
		return " items"
	}
	return ""
}

// fieldFault says what a field should be: as its tag "want" has it, or else as given.
func fieldFault(field reflect.StructField, path, want, got string) *state.Fault {
	want = cmp.Or(field.Tag.Get("want"), want)
	if isSecret(field) && got != "" {
		return state.Faultf(path, "expected %s", want)
	}
	return state.Expected(path, want, got)
}
