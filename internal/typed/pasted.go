package typed

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// This file undoes, or names, what editors, browsers and chat programs do to text.

// isBlank reports whether a character shows as nothing: white space, a byte-order
// mark or a zero-width space.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }

// Trim returns text without the characters at its ends that show as nothing.
func Trim(text string) string { return strings.TrimFunc(text, isBlank) }

// CurlyQuotes are those that word processors put in place of " and '.
const CurlyQuotes = "“”„‘’"

// RetypeQuotes is the remedy for [CurlyQuotes], as a message words it.
const RetypeQuotes = "curly quotes: retype them as straight ones"

// Hint returns what to add to a message that refuses text, if curly quotes may be the cause.
func Hint(text string) string {
	if strings.ContainsAny(text, CurlyQuotes) {
		return "; it has " + RetypeQuotes
	}
	return ""
}

// StartsCurly reports whether text opens with one of the [CurlyQuotes].
func StartsCurly(text string) bool { return strings.IndexAny(text, CurlyQuotes) == 0 }

var straightener = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'")

// Straight returns text with straight quotes in place of curly ones.
func Straight(text string) string { return straightener.Replace(text) }

// inASCII returns a host as DNS has it: bücher.test is xn--bcher-kva.test. What is
// no name comes back as it is, for the caller to refuse.
func inASCII(host string) string {
	const longest = 4 * 253 // The encoding takes quadratic time.
	if len(host) > longest || !utf8.ValidString(host) || utf8.RuneCountInString(host) == len(host) {
		return host
	}
	ascii, err := idna.Lookup.ToASCII(host)
	// The library takes dashes, quotes and signs as browsers do. In a host they are a word processor's work.
	mapped, _ := idna.Lookup.ToUnicode(ascii) // It fails only where ToASCII has.
	if err != nil || strings.ContainsFunc(mapped, isTypography) {
		return host
	}
	return ascii
}

func isTypography(r rune) bool {
	return r != '-' && unicode.In(r, unicode.Pd, unicode.Pi, unicode.Pf, unicode.Ps, unicode.Pe, unicode.S)
}

// URL returns a URL with its host as DNS has it, and without any quotes or angle
// brackets around it. The scheme may be missing.
func URL(text string) string {
	if text = Trim(text); strings.IndexAny(text, `<"'`+CurlyQuotes) == 0 {
		text = strings.Trim(text, `<>"'`+CurlyQuotes)
	}
	scheme, rest := "", text
	if i := strings.IndexAny(text, ":/"); i >= 0 && strings.HasPrefix(text[i:], "://") {
		scheme, rest = text[:i+len("://")], text[i+len("://"):]
	}
	end := strings.IndexAny(rest+"/", ":/?#")
	return scheme + inASCII(rest[:end]) + rest[end:]
}
