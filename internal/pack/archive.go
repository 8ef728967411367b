package pack

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"time"
)

// dispatch is the file that Juju runs for every hook and action.
const dispatch = "dispatch"

// member is a file at the root of the archive.
type member struct {
	name    string
	mode    fs.FileMode
	content []byte
}

func archive(members []member) ([]byte, error) {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for _, m := range members {
		header := &zip.FileHeader{
			Name:     m.name,
			Method:   zip.Deflate,
			Modified: time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC), // the earliest that zip knows
		}
		header.SetMode(m.mode)
		file, err := w.CreateHeader(header)
		if err == nil {
			_, err = file.Write(m.content)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot archive %s: %w", m.name, err)
		}
	}
	if err := w.Close(); err != nil {
		return nil, fmt.Errorf("cannot finish the archive: %w", err)
	}
	return data.Bytes(), nil
}
