# For "charmcraft pack". "make charm" packs the same binary with nothing but Go.
# Charmcraft copies metadata.yaml, config.yaml and actions.yaml as they are, and
# would ignore or refuse their keys here.
type: charm
base: ubuntu@24.04

# Go cross-compiles, so either machine packs both.
platforms:
  amd64:
    build-on: [amd64, arm64]
    build-for: [amd64]
  arm64:
    build-on: [amd64, arm64]
    build-for: [arm64]

parts:
  holdfast:
    # The go plugin would build every main package, and name none "dispatch".
    plugin: nil
    source: .
    build-snaps: [go/1.26/stable]
    override-build: |
      CGO_ENABLED=0 GOOS=linux GOARCH="$CRAFT_ARCH_BUILD_FOR" \
        go build -trimpath -buildvcs=false -ldflags="-s -w -buildid=" \
        -o "$CRAFT_PART_INSTALL/dispatch" ./cmd/holdfast
