package options

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/holdfast-ingress/holdfast/internal/netname"
	"github.com/holdfast-ingress/holdfast/internal/typed"
)

// Auth is which kinds of authentication are on.
type Auth struct {
	Basic   bool `json:"basic,omitempty"`
	Forward bool `json:"forward,omitempty"`
}

const maxUsers = 64 << 10

// parseUsers never quotes its input, which may be a password in the clear.
func parseUsers(text string) ([]string, *Problem) {
	const option = "basic_auth_user"
	if len(text) > maxUsers {
		return nil, problemf(option, "longer than the limit of %d KiB", maxUsers>>10)
	}
	var users []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\r\n\ufeff", r) }) {
		// A comma parts users, but a third field is free text and may have commas too.
		inThirdField := false
		for item := range strings.SplitSeq(comment.ReplaceAllString(typed.Trim(line), ""), ",") {
			name, hash, hasThird := splitUser(item)
			switch {
			case isUserName(name) && isHash(hash):
				users, inThirdField = append(users, name+":"+hash), hasThird
			case inThirdField || typed.Trim(item) == "":
			case typed.StartsCurly(name):
				return nil, problemf(option, "user %d is in %s", len(users)+1, typed.RetypeQuotes)
			case strings.HasPrefix(hash, "$$"):
				return nil, problemf(option, "user %d has each $ doubled, as Compose files need; give it as htpasswd prints it", len(users)+1)
			default:
				return nil, problemf(option, "user %d is not name:hash as htpasswd prints it, with a bcrypt, MD5 or SHA-1 hash (quote it, or the shell eats each $)", len(users)+1)
			}
		}
	}
	// To comment out the last user must not open every route.
	if users == nil && typed.Trim(text) != "" {
		return nil, problemf(option, "holds no user; unset it to turn authentication off")
	}
	return users, nil
}

var comment = regexp.MustCompile(`(?:^|[\s,])#.*`)

// splitUser returns the first two fields of an htpasswd entry, which may be in quotes.
func splitUser(item string) (name, hash string, hasThird bool) {
	item = typed.Trim(item)
	if last := len(item) - 1; last > 0 && item[0] == item[last] && strings.ContainsAny(item[:1], `"'`) {
		item = item[1:last]
	}
	name, hash, _ = strings.Cut(item, ":")
	hash, _, hasThird = strings.Cut(hash, ":")
	return typed.Trim(name), typed.Trim(hash), hasThird
}

func isUserName(name string) bool {
	return name != "" && name[0] != '#' && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

// isHash reports whether Traefik can match a password against text.
func isHash(text string) bool {
	if encoded, ok := strings.CutPrefix(text, "{SHA}"); ok {
		sum, err := base64.StdEncoding.DecodeString(encoded)
		return err == nil && len(sum) == 20
	}
	parts := strings.Split(text, "$")
	if len(parts) != 4 || parts[0] != "" || !netname.Only(parts[2]+parts[3], "./") {
		return false
	}
	switch parts[1] {
	case "apr1", "1":
		return len(parts[2]) <= 8 && len(parts[3]) == 22
	case "2a", "2b", "2x", "2y":
		cost, _ := strconv.Atoi(parts[2])
		return len(parts[2]) == 2 && cost >= 4 && cost <= 31 && len(parts[3]) == 53
	}
	return false
}
