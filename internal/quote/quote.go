// Package quote makes remote and operator text fit to show in a message.
package quote

import (
	"strconv"
	"strings"
	"unicode"
)

// Value shows the start of a value, in quotes.
func Value(text string) string {
	const most = 48
	if len(text) > most {
		return strconv.Quote(strings.ToValidUTF8(text[:most], "")) + "…"
	}
	if strings.Contains(text, `"`) && strconv.CanBackquote(text) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

// Line makes text one printable line of about the given length at most.
func Line(text string, most int) string {
	if len(text) > most {
		text = text[:most] + "…"
	}
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool {
		return r == ' ' || !unicode.IsPrint(r)
	}), " ")
}
