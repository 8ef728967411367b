package supervisor

import (
	"bufio"
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (t *traefik) procDir() string { return "/proc/" + strconv.Itoa(t.process.Pid) }

// connections counts the clients that have a TCP connection open to a Traefik.
// Traefik's own count never forgets a client that connected before it was told to
// finish and spoke afterwards. Where the kernel will not say, the answer is 1.
func (t *traefik) connections() (count int) {
	descriptors, err := os.ReadDir(t.procDir() + "/fd")
	if err != nil {
		return 1
	}
	inodes := map[string]bool{}
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(t.procDir() + "/fd/" + descriptor.Name()) // It may have been closed since.
		if inode, isSocket := strings.CutPrefix(target, "socket:["); isSocket {
			inodes[strings.TrimSuffix(inode, "]")] = true
		}
	}
	for _, name := range []string{"tcp", "tcp6"} {
		table, err := os.Open(t.procDir() + "/net/" + name)
		if err != nil {
			if name == "tcp" {
				return 1
			}
			continue // The kernel has no IPv6.
		}
		for rows := bufio.NewScanner(table); rows.Scan(); {
			const local, state, inode, established = 1, 3, 9, "01"
			row := strings.Fields(rows.Text())
			if len(row) <= inode || row[state] != established || !inodes[row[inode]] {
				continue
			}
			_, hex, _ := strings.Cut(row[local], ":")
			if port, _ := strconv.ParseUint(hex, 16, 16); slices.Contains(t.ports, Port{Number: int(port)}) {
				count++
			}
		}
		table.Close()
	}
	return count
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
