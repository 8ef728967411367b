# The programs that tests, the demo and the linter run. They are installed into
# .tools/, without root. A target depends on a stamp that is named after the
# version and written last, so a new pin or an interrupted run installs afresh.

TOOLS := .tools

TRAEFIK3_VERSION := 3.7.1
TRAEFIK2_VERSION := 2.11.2
KUBERNETES_VERSION := 1.34.3
PROMETHEUS_VERSION := 2.34.0
NGINX_VERSION := 1.30.0
LINTER_VERSION := v2.15.0
GREMLINS_VERSION := v0.6.0
MICROMAMBA_VERSION := 2.9.0-0
MICROMAMBA_RELEASES := https://github.com/mamba-org/micromamba-releases/releases/download

PEBBLE := $(TOOLS)/bin/pebble
TRAEFIK3 := $(TOOLS)/traefik3/.installed-$(TRAEFIK3_VERSION)
TRAEFIK2 := $(TOOLS)/traefik2/.installed-$(TRAEFIK2_VERSION)
KUBERNETES := $(TOOLS)/k8s/.installed-$(KUBERNETES_VERSION)
PROMETHEUS := $(TOOLS)/prometheus/.installed-$(PROMETHEUS_VERSION)
NGINX := $(TOOLS)/nginx/.installed-$(NGINX_VERSION)
PROMTOOL := $(TOOLS)/prometheus/bin/promtool
ACME := $(TOOLS)/acme/.installed
LINTER := $(TOOLS)/bin/.installed-golangci-lint-$(LINTER_VERSION)
GREMLINS := $(TOOLS)/bin/.installed-gremlins-$(GREMLINS_VERSION)
SERVERS := $(PEBBLE) $(TRAEFIK3) $(TRAEFIK2) $(KUBERNETES) $(PROMETHEUS) $(PROMTOOL) $(NGINX) $(ACME)

MICROMAMBA := $(or $(shell command -v micromamba),$(TOOLS)/bin/micromamba)

$(TRAEFIK3): PACKAGES := traefik=$(TRAEFIK3_VERSION)
$(TRAEFIK2): PACKAGES := traefik=$(TRAEFIK2_VERSION)
$(KUBERNETES): PACKAGES := kubernetes-server=$(KUBERNETES_VERSION) etcd
$(PROMETHEUS): PACKAGES := prometheus=$(PROMETHEUS_VERSION)
$(NGINX): PACKAGES := nginx=$(NGINX_VERSION)
$(TRAEFIK3) $(TRAEFIK2) $(KUBERNETES) $(PROMETHEUS) $(NGINX): | $(MICROMAMBA)
	@echo "==> Installing $(PACKAGES) into $(@D)"
	@rm -rf $(@D)
	@$(MICROMAMBA) create --yes --prefix "$(CURDIR)/$(@D)" --override-channels --channel conda-forge $(PACKAGES)
	@touch $@

# conda-forge's Prometheus comes without promtool. Unless the PATH has one, it
# is unpacked from the distribution's package, which needs no root and starts no
# service. Debian 12 has it in "prometheus"; later releases split it off.
$(PROMTOOL): | $(PROMETHEUS)
	@echo "==> Installing promtool into $(@D)"
	@set -e; \
	if found=$$(command -v promtool); then cp "$$found" $@; exit; fi; \
	command -v apt-get >/dev/null || { echo "cannot install promtool without apt-get: put it on the PATH" >&2; exit 1; }; \
	scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	cd "$$scratch"; mkdir -p lists/partial cache; \
	private="-o Dir::State::Lists=$$scratch/lists -o Dir::Cache=$$scratch/cache -o APT::Sandbox::User=$$(id -un)"; \
	apt-get $$private update; \
	apt-get $$private download promtool 2>/dev/null || apt-get $$private download prometheus; \
	dpkg-deb --extract ./*.deb package; \
	cp package/usr/bin/promtool "$(CURDIR)/$@"

# go.mod pins Pebble, so that the daemon is of the same version as the client.
$(PEBBLE): go.mod
	@echo "==> Building Pebble into $(@D)"
	@CGO_ENABLED=0 GOBIN="$(CURDIR)/$(@D)" go install github.com/canonical/pebble/cmd/pebble
	@touch $@

# Let's Encrypt's test server, which is called Pebble too, its DNS server, and a client on
# lego's library. The go.mod of their own module pins them.
ACME_MODULE := internal/dev/acme
$(ACME): $(wildcard $(ACME_MODULE)/go.* $(ACME_MODULE)/*/*.go)
	@echo "==> Building an ACME server and client into $(@D)"
	@CGO_ENABLED=0 GOBIN="$(CURDIR)/$(@D)/bin" go -C $(ACME_MODULE) install tool ./...
	@touch $@

# These stay out of go.mod, where their hundreds of modules would weigh on
# everyone who imports the library.
$(LINTER): PROGRAM := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
$(GREMLINS): PROGRAM := github.com/go-gremlins/gremlins/cmd/gremlins@$(GREMLINS_VERSION)
$(LINTER) $(GREMLINS):
	@echo "==> Building $(notdir $(PROGRAM)) into $(@D); this may take a few minutes"
	@GOBIN="$(CURDIR)/$(@D)" go install $(PROGRAM)
	@touch $@

$(TOOLS)/bin/micromamba:
	@echo "==> Downloading micromamba $(MICROMAMBA_VERSION) into $(@D)"
	@mkdir -p $(@D)
	@set -e; \
	case "$$(uname -sm)" in \
	"Linux x86_64") platform=linux-64 ;; \
	"Linux aarch64") platform=linux-aarch64 ;; \
	*) echo "cannot download micromamba for $$(uname -sm): put it on the PATH" >&2; exit 1 ;; \
	esac; \
	url=$(MICROMAMBA_RELEASES)/$(MICROMAMBA_VERSION)/micromamba-$$platform; \
	curl --fail --location --progress-bar --output $@.part $$url; \
	sum=$$(curl --fail --location --silent --show-error $$url.sha256); \
	echo "$${sum%% *}  $@.part" | sha256sum --check --quiet
	@chmod +x $@.part
	@mv $@.part $@
