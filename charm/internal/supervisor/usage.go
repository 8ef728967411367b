package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (t *traefik) procDir() string { return "/proc/" + strconv.Itoa(t.process.Pid) }

// findDoors returns a Traefik's doors by port. If its routes cannot be read, every door
// counts as raw, so that no client is taken for mute.
func (t *traefik) findDoors(loaded *routes) map[int]door {
	raw, err := loaded.rawEntryPoints()
	doors := map[int]door{}
	for _, in := range t.static.inlets {
		if !in.UDP && slices.Contains(t.ports, in.Port) {
			doors[in.Number] = door{raw: err != nil || slices.Contains(raw, in.name), balancers: t.static.EntryPoints[in.name].balancers()}
		}
	}
	return doors
}

// census sorts the connections of a Traefik that has been retired.
func (t *traefik) census() (census, error) {
	connections, err := t.connections()
	return takeCensus(connections, t.doors), err
}

// streams counts the clients that a retired Traefik is serving. Where the kernel will not
// say, the answer is 1.
func (t *traefik) streams() int {
	all, err := t.census()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 1
	}
	return all.streams()
}

// memory returns the bytes that a Traefik holds besides its program's file, which all share.
func (t *traefik) memory() int64 {
	var size, resident, shared int64
	pages, _ := os.ReadFile(t.procDir() + "/statm") // One that has gone holds nothing.
	_, _ = fmt.Sscan(string(pages), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize())
}

// cpuTime returns how long a Traefik has run on a processor.
func (t *traefik) cpuTime() time.Duration {
	// The format is "pid (name) state …", with times in hundredths of a second.
	stat, _ := os.ReadFile(t.procDir() + "/stat") // One that has gone has no time.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	const user, system = 11, 12
	if len(fields) <= system {
		return 0
	}
	inUser, _ := strconv.Atoi(fields[user])
	inSystem, _ := strconv.Atoi(fields[system])
	return time.Duration(inUser+inSystem) * 10 * time.Millisecond
}
