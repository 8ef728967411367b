version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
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
