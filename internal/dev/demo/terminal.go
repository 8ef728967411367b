package demo

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
)

func (d *demo) say(format string, args ...any) {
	_, err := fmt.Fprintf(d.out, format+"\n", args...)
	d.t.Must("print", err)
}

func (d *demo) step(title string) {
	d.steps++
	d.say("\n==> %d. %s\n", d.steps, title)
}

// command shows what an operator would type for what the demo does.
func (d *demo) command(format string, args ...any) { d.show("$ " + fmt.Sprintf(format, args...)) }

func (d *demo) show(text string) {
	for line := range strings.Lines(text) {
		d.say("%s", strings.TrimRight("    "+line, " \n"))
	}
}

// status shows every unit as "juju status" does, and checks the proxy's.
func (d *demo) status(want hooks.StatusName) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells ...string) { fmt.Fprintln(table, strings.Join(cells, "\t")) }
	row("Unit", "Workload", "Address", "Message")
	for _, app := range []*harness.App{d.blog.App, d.edge.App, d.shop.App} {
		for _, unit := range app.Units() {
			name, status := string(unit.Name()), unit.Status()
			if unit == app.Leader() {
				name += "*"
			}
			row(name, string(status.Name), unit.Address(), status.Message)
		}
	}
	table.Flush()
	d.command("juju status")
	d.show(text.String())
	d.expect(want)
}

func (d *demo) expect(want hooks.StatusName) {
	if got := d.edge.Unit(0).Status(); got.Name != want {
		d.t.Fatalf("cannot go on: edge/0 should be %s, and is %s: %s", want, got.Name, got.Message)
	}
}
