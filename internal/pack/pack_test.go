package pack

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/juju/charm/v12"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const repository = "../.."

// tinyCharm writes the source of a charm whose binary prints a word.
func tinyCharm(t *testing.T) Spec {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{
		"go.mod":        "module tiny\n\ngo 1.26\n",
		"main.go":       "package main\n\nfunc main() { print(\"dispatched\") }\n",
		"metadata.yaml": "summary: Tiny.\nname: tiny\ndescription: |\n  name: not this one\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return Spec{Dir: dir, Main: ".", Name: "tiny", Arch: runtime.GOARCH}
}

// holdfast returns our own charm as Juju reads it, less the binary.
func holdfast(t *testing.T, name string) charm.Charm {
	t.Helper()
	members, err := describe(Spec{Dir: repository, Name: name, Arch: "amd64"})
	require.NoError(t, err)
	data, err := archive(members)
	require.NoError(t, err)
	parsed, err := charm.ReadCharmArchiveBytes(data)
	require.NoError(t, err)
	require.NoError(t, charm.CheckMeta(parsed))
	return parsed
}

func TestJujuUnpacksACharmThatRuns(t *testing.T) {
	spec, out := tinyCharm(t), filepath.Join(t.TempDir(), "dist")
	spec.Name = "renamed"
	path, err := Write(t.Context(), spec, out)
	require.NoError(t, err)
	written, err := filepath.Glob(filepath.Join(out, "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(out, "renamed_"+spec.Arch+".charm")}, written)

	parsed, err := charm.ReadCharmArchive(path)
	require.NoError(t, err)
	assert.Equal(t, "renamed", parsed.Meta().Name)
	assert.Equal(t, "name: not this one\n", parsed.Meta().Description)
	assert.Equal(t, "ubuntu@26.04/stable on "+spec.Arch, parsed.Manifest().Bases[0].String())

	unpacked := t.TempDir()
	require.NoError(t, parsed.ExpandTo(unpacked))
	said, err := exec.Command(filepath.Join(unpacked, dispatch)).CombinedOutput()
	require.NoError(t, err)
	assert.Equal(t, "dispatched", string(said))
}

func TestAnotherCheckoutPacksTheSameBytes(t *testing.T) {
	first, err := build(t.Context(), tinyCharm(t))
	require.NoError(t, err)
	t.Setenv("GOAMD64", "v3")
	t.Setenv("CGO_ENABLED", "1")
	second, err := build(t.Context(), tinyCharm(t))
	require.NoError(t, err)
	assert.Equal(t, first, second)
}

func TestAFailedPackWritesNothing(t *testing.T) {
	write := func(name, content string) func(*Spec) {
		return func(s *Spec) {
			require.NoError(t, os.WriteFile(filepath.Join(s.Dir, name), []byte(content), 0o644))
		}
	}
	for want, spoil := range map[string]func(*Spec){
		`name "../up" not valid`:     func(s *Spec) { s.Name = "../up" },
		`architecture is "riscv64"`:  func(s *Spec) { s.Arch = "riscv64" },
		"metadata.yaml: no such":     func(s *Spec) { s.Dir = t.TempDir() },
		"needs exactly one line":     write("metadata.yaml", "summary: Nameless.\n"),
		"undefined: missing":         write("main.go", "package main\n\nfunc main() { missing() }\n"),
		"cannot read the charm back": write("config.yaml", "options: {port: {type: banana}}\n"),
	} {
		spec, out := tinyCharm(t), t.TempDir()
		spoil(&spec)
		_, err := Write(t.Context(), spec, out)
		assert.ErrorContains(t, err, want)
		left, err := os.ReadDir(out)
		require.NoError(t, err)
		assert.Empty(t, left, want)
	}
}

func TestVerifyRefusesADispatchThatCannotRun(t *testing.T) {
	spec := tinyCharm(t)
	members, err := describe(spec)
	require.NoError(t, err)
	binary, err := compile(t.Context(), spec)
	require.NoError(t, err)

	for want, file := range map[string]member{
		"does not exist":      {"other", 0o755, binary},
		"not executable":      {dispatch, 0o644, binary},
		"not a Linux program": {dispatch, 0o755, []byte("#!/bin/sh\nexit 0 # a script\n")},
		"more than 25000000":  {dispatch, 0o755, make([]byte, 25_000_001)},
	} {
		data, err := archive(append(members, file))
		require.NoError(t, err)
		assert.ErrorContains(t, verify(data, Spec{Arch: spec.Arch, MaxBinary: 25_000_000}), want)
	}
	other := map[string]string{"amd64": "arm64", "arm64": "amd64"}[spec.Arch]
	assert.ErrorContains(t, verifyBinary(binary, other), "not "+other)
}
