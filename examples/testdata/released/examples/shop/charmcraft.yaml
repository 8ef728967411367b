# Charmcraft sees only this folder, so it needs a go.mod and a vendor folder of
# its own: see docs/library.md.
type: charm
base: ubuntu@24.04
platforms:
  amd64:
  arm64:

parts:
  shop:
    plugin: nil
    source: .
    build-snaps: [go/1.26/stable]
    # Juju runs "dispatch" for every hook, and it may be the binary itself.
    override-build: CGO_ENABLED=0 go build -trimpath -o "$CRAFT_PART_INSTALL/dispatch" .
