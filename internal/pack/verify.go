package pack

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"

	"github.com/juju/charm/v12"
)

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// verify reads an archive back as Juju would, and checks that it can run.
func verify(data []byte, spec Spec) error {
	parsed, err := charm.ReadCharmArchiveBytes(data)
	if err == nil {
		err = charm.CheckMeta(parsed)
	}
	if err != nil {
		return fmt.Errorf("cannot read the charm back: %w", err)
	}
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	info, err := fs.Stat(files, dispatch)
	switch {
	case err != nil:
		return err
	case info.Mode()&0o111 != 0o111: // Juju repairs modes only under hooks/
		return errors.New("dispatch is not executable")
	case spec.MaxBinary > 0 && info.Size() > spec.MaxBinary:
		return fmt.Errorf("dispatch has %d bytes, more than %d", info.Size(), spec.MaxBinary)
	}
	binary, err := fs.ReadFile(files, dispatch)
	if err != nil {
		return err
	}
	return verifyBinary(binary, spec.Arch)
}

func verifyBinary(binary []byte, arch string) error {
	program, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return fmt.Errorf("dispatch is not a Linux program: %w", err)
	}
	if program.Machine != machines[arch] {
		return fmt.Errorf("dispatch is for %s, not %s", program.Machine, arch)
	}
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_INTERP {
			return errors.New("dispatch is linked dynamically, so it would not run on every base")
		}
	}
	return nil
}
