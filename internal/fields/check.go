package fields

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// This file finds an author's mistakes in a type, before any value of it has come.

// CheckRules returns an error if a validate tag in a struct, or in any struct within it,
// is misspelt or does not suit its field.
func CheckRules(t reflect.Type) error { return checkRules(t, map[reflect.Type]bool{}) }

func checkRules(t reflect.Type, seen map[reflect.Type]bool) error {
	t = innermost(t)
	if t.Kind() != reflect.Struct || seen[t] {
		return nil
	}
	seen[t] = true
	for field := range t.Fields() {
		if !field.IsExported() && !field.Anonymous {
			continue
		}
		if err := checkRules(field.Type, seen); err != nil {
			return err
		}
		if err := tryRules(field); err != nil {
			return fmt.Errorf("field %s of %v: %w", field.Name, t, err)
		}
	}
	return nil
}

// tryRules runs each of a field's rules on a sample, since the validator tells of a bad
// rule only by a panic once it gets that far.
func tryRules(field reflect.StructField) (err error) {
	tag := field.Tag.Get("validate")
	if tag == "" || tag == "-" {
		return nil
	}
	defer func() {
		if complaint := recover(); complaint != nil {
			err = fmt.Errorf("bad validate tag %q: %s", tag, strings.TrimSuffix(fmt.Sprint(complaint), " on field ''"))
		}
	}()
	value := sample(field.Type)
	_ = standardRules().Var(value.Interface(), tag) // Only a panic counts.
	for rule := range strings.SplitSeq(tag, ",") {
		if rule == "dive" {
			break // The rest are about the items, and have run on the sample's.
		}
		_ = standardRules().Var(value.Interface(), rule)
	}
	return nil
}

// sample returns a value that omitempty does not skip, and that dive finds an item in.
func sample(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(1).Convert(t))
	case t.Kind() == reflect.String:
		v.SetString("a")
	case t.Kind() == reflect.Pointer:
		v.Set(sample(t.Elem()).Addr())
	case t.Kind() == reflect.Slice && t.Elem() != t:
		v.Set(reflect.Append(v, sample(t.Elem())))
	}
	return v
}

// CheckStorable returns an error unless a value of the type comes back whole from JSON, less
// the content of its secrets. With byTags the value is only ever filled from JSON, so a field
// that JSON skips has nothing to lose, unless a method Validate might set it.
func CheckStorable(t reflect.Type, byTags bool) error {
	s := storage{root: t, seen: map[reflect.Type]bool{}, strict: !byTags || implements[selfValidating](t)}
	return s.check(t, t.String())
}

type storage struct {
	root   reflect.Type
	seen   map[reflect.Type]bool
	strict bool
}

func (s storage) check(t reflect.Type, path string) error {
	t = innermost(t)
	if s.seen[t] {
		return nil
	}
	s.seen[t] = true
	writes := implements[json.Marshaler](t) || implements[encoding.TextMarshaler](t)
	reads := implements[json.Unmarshaler](t) || implements[encoding.TextUnmarshaler](t)
	switch {
	case isSecret(t):
		return fmt.Errorf("%s: a secret must be a field of %v itself", path, s.root)
	case writes && reads:
		return nil
	case t.Kind() == reflect.Interface && s.strict:
		return fmt.Errorf("%s: an interface loses its type when it is stored", path)
	case t.Kind() != reflect.Struct || writes || reads:
		text, err := json.Marshal(reflect.New(t).Interface())
		if err != nil || json.Unmarshal(text, reflect.New(t).Interface()) != nil {
			return fmt.Errorf("%s: %v does not come back from JSON, so give it both MarshalText and UnmarshalText", path, t)
		}
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	s.strict = s.strict || reads
	for _, field := range reflect.VisibleFields(t) {
		if err := s.checkField(t, field, path+"."+field.Name); err != nil {
			return err
		}
	}
	return nil
}

func (s storage) checkField(of reflect.Type, field reflect.StructField, path string) error {
	switch inner := innermost(field.Type); {
	case field.Anonymous && inner.Kind() == reflect.Struct && field.Tag.Get("json") == "":
		return nil // Its fields are listed as the outer struct's.
	case keyOf(field) == "" && s.strict && field.Name != "_":
		return fmt.Errorf("%s would be lost when it is stored, since JSON skips that field", path)
	case keyOf(field) == "":
		return nil
	case of != s.root || !isSecret(field.Type):
		return s.check(field.Type, path)
	case inner.Field(contentField).Type.Kind() != reflect.Struct:
		return fmt.Errorf("%s: the content of a secret must be a struct", path)
	}
	return nil
}
