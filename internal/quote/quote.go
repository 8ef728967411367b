// Package quote makes remote and operator text fit to show in a message.
package quote

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// A password may have any character, so in a value by itself it runs to the last "@". In a
// longer text it can only be told within one word.
const (
	passwordInValue = `(?s)^(.*?//[^:/]*:|[^:/]*:).*@`
	passwordInText  = `(//[^\s:/"]*:)[^\s"]*@`
)

// hide compiles its pattern only for the rare text that may need it, since every hook would pay otherwise.
func hide(pattern, text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return regexp.MustCompile(pattern).ReplaceAllString(text, "${1}xxxxx@")
}

// NoPasswords returns text without the password of any URL in it.
func NoPasswords(text string) string { return hide(passwordInText, text) }

// Value shows the start of a value, in quotes. If that is an address, its password is left out.
func Value(text string) string {
	const most = 48
	text = hide(passwordInValue, text)
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(text[:most], "")) + "…"
	}
	if strings.Contains(text, `"`) && strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

// Line makes text one printable line of about the given length at most, with [NoPasswords].
func Line(text string, most int) string {
	text = NoPasswords(text)
	if len(text) > most {
		text = text[:most] + "…"
	}
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool {
		return r == ' ' || !unicode.IsPrint(r)
	}), " ")
}
