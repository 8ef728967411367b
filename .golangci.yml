version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    depguard:
      rules:
        # The plan and the packages that it stands on decide, and do no I/O.
        pure:
          list-mode: lax
          files:
            - "**/charm/internal/plan/*.go"
            - "**/charm/internal/site/*.go"
            - "**/charm/internal/explain/*.go"
            - "**/charm/internal/traefikapi/*.go"
            - "**/charm/internal/options/*.go"
            - "**/traefikcfg/*.go"
            - "**/internal/admission/*.go"
            - "**/internal/schema/*.go"
            - "!$test"
          allow:
            - github.com/holdfast-ingress/holdfast/relation/state
          deny:
            - {pkg: github.com/holdfast-ingress/holdfast/hooks, desc: a decision calls no hook tool}
            - {pkg: github.com/holdfast-ingress/holdfast/relation, desc: the library calls hook tools}
            - {pkg: github.com/holdfast-ingress/holdfast/workload, desc: a decision does not reach Pebble}
            - {pkg: github.com/holdfast-ingress/holdfast/charm/internal/keeper, desc: a decision does not reach Pebble}
            - {pkg: github.com/canonical/pebble, desc: a decision does not reach Pebble}
            - {pkg: github.com/holdfast-ingress/holdfast/charm/internal/kube, desc: a decision does not reach Kubernetes}
            - {pkg: k8s.io, desc: a decision does not reach Kubernetes}
            - {pkg: os, desc: a decision does no I/O}
        product:
          files:
            - "!**/internal/dev/**"
            - "!**/cmd/holdfast-dev/**"
            - "!**/charm/internal/fake/**"
            - "!$test"
          deny:
            - {pkg: github.com/holdfast-ingress/holdfast/internal/dev, desc: the product never imports the developer's tooling}
            - {pkg: github.com/holdfast-ingress/holdfast/charm/internal/fake, desc: the fakes are for tests}
    misspell:
      locale: UK
      # Comments only: strings hold other people's words, such as "Authorization".
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable:
        # Whether a test can go on after a failure is its author's call.
        - require-error
        # Databags and config files are compared byte for byte on purpose.
        - encoded-compare
  exclusions:
    presets:
      # Unchecked Close, Flush, Remove and printing.
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/holdfast-ingress/holdfast

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-serial-runners: true
