# Run "make help" for the targets.

HOST_ARCH := $(shell go env GOHOSTARCH)
DEV := go run ./cmd/holdfast-dev
RELEASED := examples/testdata/released

# Plain assignments, so that only the command line changes them: some systems
# have NAME or ARCH in the environment.
NAME := holdfast
ARCH := amd64,arm64
PARTS :=
HISTORIES := 100000
FUZZTIME := 10m
MUTATE := relation/state charm/internal/plan
# Go would spend up to a minute on shortening each input that covers something new.
FUZZ = -fuzztime $(FUZZTIME) -fuzzminimizetime 50x

# "make quick" leaves out these packages, and the tests in these files of other packages.
# They run a program from .tools/, build one, or take long.
SLOW_PACKAGES := tests examples examples/nginx internal/dev/demo internal/dev/testbed charm/internal/observe charm/internal/simulation
SLOW_FILES := $(wildcard charm/internal/*/traefik_test.go) workload/workload_test.go charm/crowd_test.go relation/state/protocol_test.go \
	$(addprefix traefikcfg/,accesslog_test.go backends_test.go forwarded_test.go group_test.go guard_test.go health_test.go moving_test.go) \
	$(addprefix traefikcfg/,order_test.go overlap_test.go public_test.go refusal_test.go resend_test.go route_test.go) \
	$(addprefix charm/internal/,site/compress_test.go site/paths_test.go supervisor/drain_test.go)

.PHONY: help charm host-charm quick test lint demo demo-tools bench soak fuzz mutate freeze tools
.DEFAULT_GOAL := help

include tools.mk

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-7s %s\n", $$1, $$2 }' Makefile

charm: ## Pack dist/<NAME>_<ARCH>.charm. ARCH=amd64 packs one; NAME=traefik-k8s packs the drop-in.
	$(DEV) pack -name $(NAME) -arch $(ARCH)

host-charm:
	$(DEV) pack -arch $(HOST_ARCH)

quick: ## Run the tests that need no server and no download.
	@HOLDFAST_NO_TOOLS=1 go test -skip "^($$(sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' $(SLOW_FILES) | paste -sd '|' -))$$" \
		$$(go list ./... | grep -vxF $(addprefix -e $(shell go list -m)/,$(SLOW_PACKAGES)))

test: $(SERVERS) host-charm ## Run every test, on real Pebble, Traefik, Kubernetes, Prometheus and an ACME server.
	go test -timeout 45m ./...

lint: $(LINTER) ## Lint all code, tests included.
	$(TOOLS)/bin/golangci-lint run ./...
	cd $(ACME_MODULE) && "$(CURDIR)/$(TOOLS)/bin/golangci-lint" run ./...

demo-tools: $(PEBBLE) $(TRAEFIK3)

demo: demo-tools host-charm ## Watch a route survive bad data and a new port. KEEP=1 leaves it running.
	@KEEP=$(KEEP) $(DEV) demo

bench: $(PEBBLE) $(TRAEFIK3) $(TRAEFIK2) $(KUBERNETES) host-charm ## Measure the packed charm, then run the Go benchmarks. PARTS="idle units" measures only those.
	$(DEV) bench $(PARTS)
	$(if $(PARTS),,go test -run '^$$' -bench . -benchmem ./...)

soak: ## Simulate 100,000 new random histories of a model, or HISTORIES=n.
	go test ./charm/internal/simulation -run TestSimulation -histories=$(HISTORIES) -fresh -v -timeout=0

fuzz: ## Fuzz the parsers of rules, tenants' configuration, routes and annotations, for FUZZTIME (10m) each.
	go test ./internal/schema -run '^$$' -fuzz '^FuzzRule$$' $(FUZZ)
	go test ./internal/admission -run '^$$' -fuzz '^FuzzParse$$' $(FUZZ)
	go test ./relation/route -run '^$$' -fuzz '^FuzzTenant$$' $(FUZZ)
	go test ./charm/internal/options -run '^$$' -fuzz '^FuzzRoutes$$' $(FUZZ)
	go test ./charm/internal/options -run '^$$' -fuzz '^FuzzAnnotations$$' $(FUZZ)

# Gremlins copies the whole module, so it is given one without .tools. Its time limit
# for a mutant is a multiple of the first run's, which must not come from the cache.
# Most of the time goes to compiling, which the flags shorten by a third.
mutate: $(GREMLINS) ## Put faults into the packages in MUTATE, and fail unless their own tests notice 90%.
	@set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	tar --exclude=./$(TOOLS) --exclude=./.git --exclude=./dist -cf - . | tar -xf - -C "$$scratch"; cd "$$scratch"; \
	for package in $(MUTATE); do \
		echo "==> Mutating $$package"; \
		GOGC=400 GOFLAGS="-count=1 -vet=off -ldflags=-w -gcflags=./...=-l" "$(CURDIR)/$(TOOLS)/bin/gremlins" unleash ./$$package \
			--workers 2 --timeout-coefficient 10 --output-statuses lt --threshold-efficacy 90; \
	done

# The copy is kept in the tree, so that its test needs no git history.
freeze: ## At a release, keep the committed tutorial and examples as those that must go on passing.
	rm -rf $(RELEASED)
	mkdir -p $(RELEASED)
	git archive HEAD docs/library.md docs/harness.md examples/shop examples/nginx examples/notes examples/testdata/reader | tar -xf - -C $(RELEASED)

tools: $(SERVERS) $(LINTER) $(GREMLINS) ## Install into .tools/ all that the other targets need.
