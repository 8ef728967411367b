package fields

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/go-playground/validator/v10"
)

// standardRules judges the structs of charm authors. It is built on first use.
var standardRules = sync.OnceValue(func() *validator.Validate { return validator.New(validator.WithRequiredStructEnabled()) })

// Judge applies the tags of the struct that value points to, and then its own method Validate.
func Judge(value any) error {
	if err := Validate(standardRules(), value); err != nil {
		return err
	}
	for _, secret := range Secrets(value) {
		if err := validateItself(secret.content); err != nil {
			return &Error{secret.Key, err.Error()}
		}
	}
	return validateItself(value)
}

type selfValidating interface{ Validate() error }

func validateItself(value any) error {
	own, has := value.(selfValidating)
	if !has {
		return nil
	}
	return own.Validate()
}

// Validate returns the [*Error] of the first field of a struct that breaks its rule.
func Validate(rules *validator.Validate, value any) error {
	failures, failed := errors.AsType[validator.ValidationErrors](rules.Struct(value))
	if !failed {
		return nil
	}
	failure := failures[0]
	t := reflect.TypeOf(value).Elem()
	path, field, hidden := wirePath(t, strings.TrimPrefix(failure.StructNamespace(), t.Name()+"."))
	var got string
	if v := reflect.Indirect(reflect.ValueOf(failure.Value())); v.IsValid() && failure.Tag() != "required" {
		got = fmt.Sprint(v)
	}
	return fieldError(field, path, describeRule(failure), got, hidden)
}

// wirePath turns Go's path to a field, such as "Servers[0].Port", into the wire's.
// The field's value is hidden if that of any field on the way is.
func wirePath(t reflect.Type, namespace string) (_ string, field reflect.StructField, hidden bool) {
	var path []string
	for part := range strings.SplitSeq(namespace, ".") {
		t = innermost(t)
		name, _, _ := strings.Cut(part, "[")
		next, found := reflect.StructField{}, false
		if t.Kind() == reflect.Struct {
			next, found = t.FieldByName(name)
		}
		if !found { // The dot was in the key of a map.
			path = append(path, part)
			continue
		}
		field, t, hidden = next, next.Type, hidden || isHidden(next) || isSecret(next.Type)
		if keyOf(field) != "" {
			path = append(path, keyOf(field)+part[len(name):])
		}
	}
	return strings.Join(path, "."), field, hidden
}

// innermost returns the type of the items in any pointers, lists and maps.
func innermost(t reflect.Type) reflect.Type {
	// The bound is for a type that contains itself, such as type tree map[string]tree.
	for range 8 {
		if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map {
			t = t.Elem()
		}
	}
	return t
}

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
