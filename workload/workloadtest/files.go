package workloadtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime/multipart"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"time"
)

// fileRequest is the body of a request to write files, make folders or remove either.
type fileRequest struct {
	Action             string
	Files, Dirs, Paths []fileItem
}

type fileItem struct {
	Path, Permissions string
	Recursive         bool
	MakeDirs          bool `json:"make-dirs"`
	MakeParents       bool `json:"make-parents"`
}

type fileInfo struct {
	Path        string    `json:"path"`
	Name        string    `json:"name,omitempty"`
	Type        string    `json:"type,omitempty"`
	Size        int64     `json:"size,omitempty"`
	Permissions string    `json:"permissions,omitempty"`
	Modified    time.Time `json:"last-modified,omitzero"`
}

// local is [Container.Path] for a path that a client gave.
func (c *Container) local(name string) (string, error) {
	switch {
	case c.dir == "":
		return "", errors.New("the container is stopped")
	case !path.IsAbs(name):
		return "", fmt.Errorf("paths must be absolute, got %q", name)
	}
	return c.Path(name), nil
}

func (c *Container) getFiles(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	query := r.URL.Query()
	name := query.Get("path")
	file, err := c.local(name)
	if err != nil || query.Get("action") == "list" {
		infos, failure := list(name, file, query.Has("itself"))
		_ = json.NewEncoder(w).Encode(reply(infos, cmp.Or(err, failure)))
		return
	}
	content, err := os.ReadFile(file)
	if err != nil {
		_ = json.NewEncoder(w).Encode(reply(nil, err))
		return
	}
	parts := multipart.NewWriter(w)
	w.Header().Set("Content-Type", parts.FormDataContentType())
	response, _ := json.Marshal(reply([]fileInfo{{Path: name}}, nil)) // It holds only text.
	_ = errors.Join(parts.WriteField("files", string(content)), parts.WriteField("response", string(response)), parts.Close())
}

func list(name, file string, itself bool) ([]fileInfo, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if itself || !info.IsDir() {
		kind := "file"
		if info.IsDir() {
			kind = "directory"
		}
		return []fileInfo{{name, info.Name(), kind, info.Size(), fmt.Sprintf("%03o", info.Mode().Perm()), info.ModTime()}}, nil
	}
	entries, err := os.ReadDir(file)
	infos := []fileInfo{}
	for _, entry := range entries {
		one, _ := list(path.Join(name, entry.Name()), filepath.Join(file, entry.Name()), true) // A service may just have removed it.
		infos = append(infos, one...)
	}
	return infos, err
}

func (c *Container) changeFiles(r *http.Request) (any, error) {
	body, content := io.Reader(r.Body), func() ([]byte, error) { return nil, errors.New("the request has no content") }
	if parts, err := r.MultipartReader(); err == nil {
		if body, err = parts.NextPart(); err != nil {
			return nil, err
		}
		content = func() ([]byte, error) {
			part, err := parts.NextPart()
			if err != nil {
				return nil, err
			}
			return io.ReadAll(part)
		}
	}
	var request fileRequest
	if err := json.NewDecoder(body).Decode(&request); err != nil {
		return nil, err
	}
	var results []fileInfo
	for _, item := range append(append(request.Files, request.Dirs...), request.Paths...) {
		file, err := c.local(item.Path)
		if err == nil {
			err = item.apply(request.Action, file, content)
		}
		if err != nil {
			return nil, err
		}
		results = append(results, fileInfo{Path: item.Path})
	}
	return results, nil
}

func (item fileItem) apply(action, file string, content func() ([]byte, error)) error {
	mode := func(usual string) fs.FileMode {
		bits, _ := strconv.ParseUint(cmp.Or(item.Permissions, usual), 8, 32) // The client formats it.
		return fs.FileMode(bits)
	}
	switch {
	case action == "remove" && item.Recursive:
		return os.RemoveAll(file)
	case action == "remove":
		return os.Remove(file)
	case action == "make-dirs" && item.MakeParents:
		return os.MkdirAll(file, mode("755"))
	case action == "make-dirs":
		return os.Mkdir(file, mode("755"))
	}
	data, err := content()
	if err == nil && item.MakeDirs {
		err = os.MkdirAll(filepath.Dir(file), 0o755)
	}
	if err == nil {
		err = os.WriteFile(file+"~", data, mode("644"))
	}
	if err != nil {
		return err
	}
	return os.Rename(file+"~", file)
}
