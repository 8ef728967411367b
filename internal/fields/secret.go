package fields

import (
	"maps"
	"reflect"
)

// A relation.Secret is a struct of these two fields, and the second has the tag juju:"content".
const (
	uriField = iota
	contentField
)

// isSecret reports whether a type is a relation.Secret, or a pointer to one.
func isSecret(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(contentField).Tag.Get("juju") == "content"
}

// SecretKeys returns the names on the wire of the fields that stand for secrets. A type that
// is not a struct has none.
func SecretKeys(t reflect.Type) (keys []string) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(t) {
		if keyOf(field) != "" && isSecret(field.Type) {
			keys = append(keys, keyOf(field))
		}
	}
	return keys
}

// A Secret is a field that stands for a Juju secret.
type Secret struct {
	Key, URI string
	content  any // points into the struct
}

// Secrets returns the secrets of the struct that value points to, less the nil ones.
func Secrets(value any) (secrets []Secret) {
	for field, own := range keyed(value) {
		own = reflect.Indirect(own)
		if isSecret(field.Type) && own.IsValid() {
			secrets = append(secrets, Secret{keyOf(field), own.Field(uriField).String(), own.Field(contentField).Addr().Interface()})
		}
	}
	return secrets
}

// Fill sets the field's content. Unlike in a bag, text is never taken for JSON, since a
// password may well start and end with a quote.
func (s Secret) Fill(content map[string]string) error {
	for field, into := range keyed(s.content) {
		switch text := content[keyOf(field)]; {
		case text == "":
		case into.Type() == reflect.TypeFor[string]():
			into.SetString(text)
		case !decode(text, into):
			return fieldError(field, s.Key+"."+keyOf(field), describeType(field.Type), text, true)
		}
	}
	return nil
}

// Encode undoes [Secret.Fill]. It leaves out empty values, which Juju refuses in a secret.
func (s Secret) Encode() (map[string]string, error) {
	content, err := Encode(s.content)
	maps.DeleteFunc(content, func(_, value string) bool { return value == "" })
	return content, err
}
