version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gosec:
      excludes:
        - G304 # Opening a path that the caller names is this library's job.
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable: [require-error] # Independent error checks may all report.
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go$
        linters: [gosec] # Tests use seeded randomness and write plain fixtures.
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/steward/steward]
