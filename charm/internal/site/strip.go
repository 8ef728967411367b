package site

// strip takes a path, and the route's own before it, off each request.
type strip struct{ toggle }

func (strip) scope() scope { return subPaths }

func (s strip) render(d *draft) {
	if d.part.Strip = ""; s.toggle == on {
		d.part.Strip = d.part.Path
	}
}
