package traefikcfg

import "regexp"

// quotedLine is how Traefik complains of a users file: with the line that it could not read.
var quotedLine = regexp.MustCompile(`(?is)(error parsing (?:Basic|Digest)User).*`)

// Redact returns a complaint of Traefik's without what it quotes of a file.
func Redact(complaint string) string {
	return quotedLine.ReplaceAllString(complaint, "$1: a line of users or usersFile is not valid")
}
