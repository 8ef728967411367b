package workload

import (
	"bytes"
	"errors"
	"io"
	"io/fs"

	"github.com/canonical/pebble/client"
)

// Read returns a file's content. It fails with [fs.ErrNotExist] if there is none.
func (c *Container) Read(path string) ([]byte, error) {
	return Call(c, callTimeout, func(pebble *client.Client) ([]byte, error) {
		var content bytes.Buffer
		err := pebble.Pull(&client.PullOptions{Path: path, Target: &content})
		return content.Bytes(), err
	})
}

// Write replaces a file atomically, and makes its folders if need be.
func (c *Container) Write(path string, content []byte, mode fs.FileMode) error {
	return c.do(callTimeout, push(path, bytes.NewReader(content), mode))
}

// Copy is [Container.Write] for a large file, and allows it more time.
func (c *Container) Copy(path string, content io.Reader, mode fs.FileMode) error {
	return c.do(changeTimeout, push(path, content, mode))
}

func push(path string, content io.Reader, mode fs.FileMode) func(*client.Client) error {
	return func(pebble *client.Client) error {
		return pebble.Push(&client.PushOptions{Path: path, Source: content, MakeDirs: true, Permissions: mode})
	}
}

// Update is [Container.Write] unless the file has that content already.
func (c *Container) Update(path string, content []byte, mode fs.FileMode) (changed bool, err error) {
	switch current, err := c.Read(path); {
	case err == nil && bytes.Equal(current, content):
		return false, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return false, err
	}
	err = c.Write(path, content, mode)
	return err == nil, err
}

// List describes what a folder holds, or for a file the file itself. It fails
// with [fs.ErrNotExist] if there is neither.
func (c *Container) List(path string) ([]fs.FileInfo, error) {
	return Call(c, callTimeout, func(pebble *client.Client) (infos []fs.FileInfo, _ error) {
		files, err := pebble.ListFiles(&client.ListFilesOptions{Path: path})
		for _, file := range files {
			infos = append(infos, file)
		}
		return infos, err
	})
}

// Remove removes a file, or a folder with all that it holds, if it is there.
func (c *Container) Remove(path string) error {
	return c.do(callTimeout, func(pebble *client.Client) error {
		return pebble.RemovePath(&client.RemovePathOptions{Path: path, Recursive: true})
	})
}
