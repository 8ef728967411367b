package bench

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// table prints each row as it comes, since one can take a minute to measure.
type table struct {
	out    io.Writer
	widths []int
}

func (b *bench) table(part, title string, headings ...any) table {
	const firstWidth, leastWidth = 34, 9
	t := table{out: b.out, widths: []int{-firstWidth}} // negative aligns to the left
	for _, heading := range headings[1:] {
		t.widths = append(t.widths, max(leastWidth, len(fmt.Sprint(heading))))
	}
	fmt.Fprintf(b.out, "\n==> %s: %s\n\n", part, title)
	t.row(headings...)
	return t
}

func (t table) row(cells ...any) {
	var line strings.Builder
	for i, cell := range cells {
		fmt.Fprintf(&line, "  %*v", t.widths[i], cell)
	}
	fmt.Fprintln(t.out, line.String())
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1e3) }
func microseconds(d time.Duration) string { return fmt.Sprintf("%d µs", d.Microseconds()) }
func ratio(d, to time.Duration) string    { return fmt.Sprintf("%.2f", d.Seconds()/to.Seconds()) }
func megabytes(bytes int64) string        { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }
