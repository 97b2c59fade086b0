version: "2"

run:
  build-tags: [node]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    staticcheck:
      checks: [all, -QF1008] # w.Key.String() says more than w.String()
    depguard:
      # Imports run one way: cli, views, backend, inspector, card. See docs/architecture.md.
      rules:
        the-product-has-no-sandbox:
          files: ["!$test", "!**/sandbox/**", "!**/e2e/**"]
          deny:
            - pkg: github.com/kelpie-tui/kelpie/sandbox
            - pkg: github.com/kelpie-tui/kelpie/internal/fixture
            - pkg: sigs.k8s.io/controller-runtime
            - {pkg: k8s.io/client-go/kubernetes, desc: the typed clients double the start-up time}
        only-backend-knows-kubernetes:
          files: ["!**/backend/**", "!**/sandbox/**", "!**/e2e/**"]
          deny:
            - pkg: k8s.io
        only-inspector-knows-the-sdks:
          files: ["!**/inspector/**", "!**/sandbox/**"]
          deny:
            - pkg: github.com/a2aproject
            - pkg: github.com/modelcontextprotocol
        views:
          files: ["**/views/**"]
          deny:
            - pkg: github.com/kelpie-tui/kelpie/cli
        nothing-below-views-knows-the-terminal:
          files: ["**/backend/**", "**/inspector/**", "**/card/**", "**/internal/**"]
          deny:
            - pkg: github.com/kelpie-tui/kelpie/cli
            - pkg: github.com/kelpie-tui/kelpie/views
            - pkg: github.com/kelpie-tui/kelpie/ui
            - pkg: github.com/kelpie-tui/kelpie/themes
            - pkg: charm.land
        inspector:
          files: ["**/inspector/**"]
          deny:
            - pkg: github.com/kelpie-tui/kelpie/backend
        card:
          files: ["**/card/**"]
          deny:
            - pkg: github.com/kelpie-tui/kelpie/backend
            - pkg: github.com/kelpie-tui/kelpie/inspector
        the-side-knows-no-agents:
          files: ["**/ui/**", "**/themes/**", "**/internal/**"]
          deny:
            - pkg: github.com/kelpie-tui/kelpie/cli
            - pkg: github.com/kelpie-tui/kelpie/views
            - pkg: github.com/kelpie-tui/kelpie/backend
            - pkg: github.com/kelpie-tui/kelpie/inspector
            - pkg: github.com/kelpie-tui/kelpie/card
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kelpie-tui]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
