package pki

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/holdfast-ingress/holdfast/internal/quote"
)

var (
	commonName       = asn1.ObjectIdentifier{2, 5, 4, 3}
	uniqueIdentifier = asn1.ObjectIdentifier{2, 5, 4, 45}
	emailAddress     = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1}
)

// SubjectOf returns text that is equal for subjects that differ only in what each
// request has for itself: its common name and its unique identifier.
func SubjectOf(name pkix.Name) string {
	attributes := name.Names // of one that was parsed
	if len(attributes) == 0 {
		attributes = slices.Concat(name.ToRDNSequence()...)
	}
	var parts []string
	for _, a := range attributes {
		if raw, ok := a.Value.(asn1.RawValue); ok {
			a.Value = string(raw.Bytes)
		}
		if !a.Type.Equal(commonName) && !a.Type.Equal(uniqueIdentifier) {
			parts = append(parts, fmt.Sprintf("%v=%q", a.Type, a.Value))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, ",")
}

// ParseSubject reads a subject such as "O=Example, C=DE", or OpenSSL's
// "/O=Example/C=DE". A value with a separator in it goes in double quotes, or has
// a backslash before it.
func ParseSubject(text string) (name pkix.Name, err error) {
	separators := ",\r\n"
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "/") {
		separators = "/\r\n"
	}
	items, err := splitSubject(text, separators)
	if err != nil {
		return name, err
	}
	for _, item := range items {
		key, value, found := strings.Cut(item, "=")
		if !found {
			return name, fmt.Errorf(`expected attributes such as O=Example, C=DE (a value with a comma goes in quotes), got %s`, quote.Value(item))
		}
		if err := setAttribute(&name, strings.ToUpper(strings.TrimSpace(key)), strings.TrimSpace(value)); err != nil {
			return name, err
		}
	}
	return name, nil
}

// splitSubject returns the items that are not blank, without their quotes and escapes.
func splitSubject(text, separators string) (items []string, _ error) {
	var item strings.Builder
	var quoted, escaped bool
	for _, r := range text + "\n" {
		switch {
		case escaped:
			escaped = false
			item.WriteRune(r)
		case r == '\\':
			escaped = true
		case r == '"':
			quoted = !quoted
		case quoted || !strings.ContainsRune(separators, r):
			item.WriteRune(r)
		default:
			if text := strings.TrimSpace(item.String()); text != "" {
				items = append(items, text)
			}
			item.Reset()
		}
	}
	if item.Len() > 0 {
		return nil, errors.New("a quote is not closed, or a backslash has nothing after it")
	}
	return items, nil
}

func setAttribute(name *pkix.Name, key, value string) error {
	// The longest values are those of RFC 5280.
	list, longest := (*[]string)(nil), 64
	switch key {
	case "C":
		if value = strings.ToUpper(value); len(value) != 2 || strings.Trim(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
			return fmt.Errorf("%s: expected a country's two letters, such as DE, got %s", key, quote.Value(value))
		}
		list = &name.Country
	case "O":
		list = &name.Organization
	case "OU":
		list = &name.OrganizationalUnit
	case "ST", "S":
		list, longest = &name.Province, 128
	case "L":
		list, longest = &name.Locality, 128
	case "EMAILADDRESS", "EMAIL", "E":
		return setEmail(name, value)
	case "CN":
		return errors.New("CN cannot be set: each request has its own host there")
	default:
		return fmt.Errorf("expected C, ST, L, O, OU or emailAddress, got %s", quote.Value(key))
	}
	switch {
	case value == "" || utf8.RuneCountInString(value) > longest || strings.ContainsFunc(value, unicode.IsControl):
		return fmt.Errorf("%s: expected from 1 to %d characters on one line", key, longest)
	case len(*list) > 0 && key != "OU":
		return fmt.Errorf("%s is given twice", key)
	}
	*list = append(*list, value)
	return nil
}

func setEmail(name *pkix.Name, value string) error {
	address, err := mail.ParseAddress(value)
	switch {
	case err != nil || address.Address != value || len(value) > 255 || strings.ContainsFunc(value, func(r rune) bool { return r > unicode.MaxASCII }):
		return fmt.Errorf("emailAddress: expected an address such as ops@example.com, got %s", quote.Value(value))
	case len(name.ExtraNames) > 0:
		return errors.New("emailAddress is given twice")
	}
	name.ExtraNames = []pkix.AttributeTypeAndValue{{Type: emailAddress, Value: asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte(value)}}}
	return nil
}
