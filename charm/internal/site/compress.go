package site

// compress compresses responses for the clients that ask for it.
type compress struct{ toggle }

type compressOptions struct {
	Excluded  []string `json:"excludedContentTypes"`
	Encodings []string `json:"encodings,omitempty"`
}

func (compress) scope() scope { return httpRoutes | tenants | defaults | subPaths }

func (c compress) render(d *draft) {
	if d.drop("compress"); c.toggle != on {
		return
	}
	// Events would wait in a buffer, and ranges count the bytes of the uncompressed body.
	options := compressOptions{Excluded: []string{"text/event-stream", "multipart/byteranges"}}
	if d.config.Major > 3 || d.config.Major == 3 && d.config.Minor >= 2 { // Its br and zstd would compress a single range too.
		options.Encodings = []string{"gzip"}
	}
	d.before("compress", "compress", options)
}
