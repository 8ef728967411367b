package demo

import (
	"bufio"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/holdfast-ingress/holdfast/harness"
	"github.com/holdfast-ingress/holdfast/hooks"
	"github.com/holdfast-ingress/holdfast/internal/dev/testbed"
)

func (d *demo) addPort() {
	const clients, port = 16, 15432
	d.step("db asks for a TCP port, which takes a new Traefik, while shop is under load")
	pod := d.edge.Pod(0)
	load := testbed.Load{URL: d.shop.url, Port: httpPort, Pick: pod.Pick, Fresh: clients / 2, KeepAlive: clients / 2, Pause: 10 * time.Millisecond}
	stop := load.Start(d.t)

	d.command("juju relate edge:ingress-per-unit db")
	db, server := d.model.Deploy("db", nil), testbed.StartTCP(d.t, "db/0", port)
	d.model.Relate("edge:ingress-per-unit", "db:ingress").SetUnitBag(db.Unit(0), harness.Bag{
		"model": d.model.Name(), "name": "db/0", "host": server.Host, "port": strconv.Itoa(port), "mode": "tcp",
	})
	d.edge.Settle()
	d.expect(hooks.StatusActive)

	d.command("nc %s %d", pod.IP, port)
	conn, err := net.DialTimeout("tcp", pod.Addr(port), 10*time.Second)
	d.t.Must("connect to the new port", err)
	defer conn.Close()
	d.t.Must("set a deadline", conn.SetDeadline(time.Now().Add(10*time.Second)))
	greeting, err := bufio.NewReader(conn).ReadString('\n')
	d.t.Must("read from the new port", err)
	d.show(strings.TrimSpace(greeting))

	for deadline := time.Now().Add(time.Minute); pod.Traefiks() > 1; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("cannot see the old Traefik exit")
		}
	}
	tally := stop()
	d.say("\n    The old Traefik has drained and gone. %d clients sent %d requests meanwhile: %d lost.", clients, tally.Sent, tally.Lost)
	d.t.Must("keep every request", tally.First)
}
