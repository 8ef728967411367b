# For "charmcraft pack". "make charm" packs the same binary with nothing but Go.
# Charmcraft copies metadata.yaml, config.yaml and actions.yaml as they are, and
# would ignore or refuse their keys here.
type: charm

# Juju refreshes only to a charm that has the deployed base. 20.04 and 26.04 are those of
# traefik-k8s, and Juju may choose 24.04 for the charm that "make charm" packs.
# Go cross-compiles, so either machine packs both architectures.
platforms:
  ubuntu-20.04-amd64:
    build-on: ["ubuntu@20.04:amd64", "ubuntu@20.04:arm64"]
    build-for: ["ubuntu@20.04:amd64"]
  ubuntu-20.04-arm64:
    build-on: ["ubuntu@20.04:amd64", "ubuntu@20.04:arm64"]
    build-for: ["ubuntu@20.04:arm64"]
  ubuntu-24.04-amd64:
    build-on: ["ubuntu@24.04:amd64", "ubuntu@24.04:arm64"]
    build-for: ["ubuntu@24.04:amd64"]
  ubuntu-24.04-arm64:
    build-on: ["ubuntu@24.04:amd64", "ubuntu@24.04:arm64"]
    build-for: ["ubuntu@24.04:arm64"]
  ubuntu-26.04-amd64:
    build-on: ["ubuntu@26.04:amd64", "ubuntu@26.04:arm64"]
    build-for: ["ubuntu@26.04:amd64"]
  ubuntu-26.04-arm64:
    build-on: ["ubuntu@26.04:amd64", "ubuntu@26.04:arm64"]
    build-for: ["ubuntu@26.04:arm64"]

parts:
  holdfast:
    # The go plugin would build every main package, and name none "dispatch".
    plugin: nil
    source: .
    build-snaps: [go/1.26/stable]
    override-build: |
      CGO_ENABLED=0 GOOS=linux GOARCH="$CRAFT_ARCH_BUILD_FOR" \
        go build -tags=validator_novalidatefn -trimpath -buildvcs=false -gcflags="k8s.io/...=-l" -ldflags="-s -w -buildid=" \
        -o "$CRAFT_PART_INSTALL/dispatch" ./cmd/holdfast
      # The nil plugin packs no file by itself.
      cp icon.svg "$CRAFT_PART_INSTALL/"
