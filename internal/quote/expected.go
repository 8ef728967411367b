package quote

// Expected words the fault of a value that is not what want describes.
func Expected(want, got string) string {
	if got == "" {
		return "missing, expected " + want
	}
	return "expected " + want + ", got " + Value(got)
}
