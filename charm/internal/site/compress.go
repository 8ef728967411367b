package site

// compress compresses responses for the clients that ask for it.
type compress struct{ toggle }

var compressOptions = struct {
	Excluded []string `json:"excludedContentTypes"`
}{[]string{"text/event-stream"}} // whose events would wait in a buffer

func (compress) scope() scope { return httpRoutes | tenants | defaults }

func (c compress) render(d *draft) {
	if c.toggle == on {
		d.before("compress", "compress", compressOptions)
	}
}
