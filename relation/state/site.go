package state

// A Site is what a requirer on nginx-route asks for besides a route. Its hosts are DNS names
// in lower case, and its path has only ASCII letters, digits and "/-_.~".
type Site struct {
	// Hosts are the names to answer for, the main one first.
	Hosts []string `json:"hosts"`
	// Path is "/", or a path with no slash at its end.
	Path string `json:"path"`

	// Allow has the only CIDR ranges that clients may come from. None means any.
	Allow []string `json:"allow,omitempty"`
	// RateLimit is how many requests a second each client may make. Zero means no limit.
	RateLimit int `json:"rate-limit,omitempty"`
	// MaxBody is the most bytes in a request's body. Zero means no limit.
	MaxBody int64 `json:"max-body,omitempty"`
	// Sticky asks to keep each client on one backend.
	Sticky bool `json:"sticky,omitempty"`

	// Unmet has a line of text for each key that the fields above cannot express. It is for
	// people to read, and not for a proxy's configuration.
	Unmet []string `json:"unmet,omitempty"`
	// Closed has such a line for each key that is a guard. While there is any, a proxy must let
	// nobody in.
	Closed []string `json:"closed,omitempty"`
}
