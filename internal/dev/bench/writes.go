package bench

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
)

// writes is an inotify instance that sees files being replaced. Pebble writes
// each file under another name and then renames it, so that is every write.
type writes struct{ fd int }

// watchWrites watches the directories that are now under the roots.
func watchWrites(roots ...string) (writes, error) {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	if err != nil {
		return writes{}, err
	}
	w := writes{fd}
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				// The kernel merges equal events in a row, so those between them are kept too.
				_, err = syscall.InotifyAddWatch(fd, path, syscall.IN_MOVE)
			}
			return err
		})
		if err != nil {
			w.close()
			return writes{}, err
		}
	}
	return w, nil
}

// names returns a file's name for each write so far.
func (w writes) names() ([]string, error) {
	var names []string
	buffer := make([]byte, 64<<10)
	for {
		n, err := syscall.Read(w.fd, buffer)
		if errors.Is(err, syscall.EAGAIN) {
			return names, nil
		} else if err != nil {
			return nil, err
		}
		for rest := buffer[:n]; len(rest) > 0; {
			var event struct{ Watch, Mask, Cookie, NameLength uint32 }
			size, err := binary.Decode(rest, binary.NativeEndian, &event)
			if err != nil {
				return nil, err
			}
			end := size + int(event.NameLength)
			if event.Mask&syscall.IN_MOVED_TO != 0 {
				names = append(names, strings.TrimRight(string(rest[size:end]), "\x00"))
			}
			rest = rest[end:]
		}
	}
}

func (w writes) close() { _ = syscall.Close(w.fd) } // it holds nothing unwritten
