version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - funlen
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    funlen:
      lines: 80
      statements: 60
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Table tests are long by nature.
      - path: _test\.go
        linters: [funlen]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [fedq]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
