version: "2"

run:
  tests: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: none
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errcheck
    - errorlint
    - exhaustive
    - gochecknoinits
    - gocyclo
    - godoclint
    - govet
    - ineffassign
    - misspell
    - modernize
    - nolintlint
    - staticcheck
    - unconvert
    - unused
    - usestdlibvars
    - usetesting

  settings:
    # The layers of docs/architecture.md. A package imports from its own layer
    # or one above it. The front ends, at the bottom, need no rule.
    depguard:
      rules:
        public:
          list-mode: lax
          files:
            - ${base-path}/api/**
            - ${base-path}/instance/**
            - ${base-path}/migration/**
            - "!$test"
          allow:
            - opgrade.dev/opgrade/api
            - opgrade.dev/opgrade/instance
            - opgrade.dev/opgrade/migration
          deny:
            - pkg: opgrade.dev/opgrade
              desc: a public package imports only public packages
        deciding:
          list-mode: lax
          files:
            - ${base-path}/internal/approval/**
            - ${base-path}/internal/check/**
            - ${base-path}/internal/health/**
            - ${base-path}/internal/merge/**
            - ${base-path}/internal/plan/**
            - ${base-path}/internal/release/**
            - ${base-path}/internal/rewrite/**
            - "!$test"
          allow:
            - k8s.io/client-go/kubernetes/scheme
            - opgrade.dev/opgrade/internal/approval
            - opgrade.dev/opgrade/internal/check
            - opgrade.dev/opgrade/internal/health
            - opgrade.dev/opgrade/internal/merge
            - opgrade.dev/opgrade/internal/plan
            - opgrade.dev/opgrade/internal/release
            - opgrade.dev/opgrade/internal/rewrite
          deny:
            - pkg: opgrade.dev/opgrade/internal
              desc: a deciding package imports only deciding and public packages
            - pkg: k8s.io/apiextensions-apiserver/pkg/client
              desc: a deciding package takes values, and uses no Kubernetes client
            - pkg: k8s.io/cli-runtime
              desc: a deciding package takes values, and uses no Kubernetes client
            - pkg: k8s.io/client-go
              desc: a deciding package takes values, and uses no Kubernetes client
            - pkg: sigs.k8s.io/controller-runtime
              desc: a deciding package takes values, and uses no Kubernetes client
        in-and-out:
          list-mode: lax
          files:
            - ${base-path}/internal/apply/**
            - ${base-path}/internal/bundle/**
            - ${base-path}/internal/catalog/**
            - ${base-path}/internal/cluster/**
            - ${base-path}/internal/dryrun/**
            - ${base-path}/internal/fleet/**
            - ${base-path}/internal/harm/**
            - ${base-path}/internal/history/**
            - ${base-path}/internal/image/**
            - ${base-path}/internal/inventory/**
            - ${base-path}/internal/report/**
            - ${base-path}/internal/sandbox/**
            - ${base-path}/internal/source/**
            - "!$test"
          deny:
            - pkg: opgrade.dev/opgrade/internal/cli
              desc: in and out does not import a front end
            - pkg: opgrade.dev/opgrade/internal/controller
              desc: in and out does not import a front end
            - pkg: opgrade.dev/opgrade/internal/installplan
              desc: in and out does not import the flow
            - pkg: opgrade.dev/opgrade/internal/olm
              desc: in and out does not import the flow
            - pkg: opgrade.dev/opgrade/internal/upgrade
              desc: in and out does not import the flow
        flow:
          list-mode: lax
          files:
            - ${base-path}/internal/installplan/**
            - ${base-path}/internal/olm/**
            - ${base-path}/internal/upgrade/**
            - "!$test"
          deny:
            - pkg: opgrade.dev/opgrade/internal/cli
              desc: the flow does not import a front end
            - pkg: opgrade.dev/opgrade/internal/controller
              desc: the flow does not import a front end
        everywhere:
          list-mode: lax
          deny:
            - pkg: sort$
              desc: use slices
            - pkg: k8s.io/client-go/dynamic/fake
              desc: test against the real API server of internal/sandbox
            - pkg: k8s.io/client-go/kubernetes/fake
              desc: test against the real API server of internal/sandbox
            - pkg: sigs.k8s.io/controller-runtime/pkg/client/fake
              desc: test against the real API server of internal/sandbox
    exhaustive:
      default-signifies-exhaustive: true
      # Kubernetes has far more kinds than release.Type names.
      ignore-enum-types: ^opgrade\.dev/opgrade/internal/release\.Type$
    gocyclo:
      min-complexity: 20
    godoclint:
      default: basic
      enable:
        - require-pkg-doc
    # With no locale set, misspell accepts British and American spelling.
    misspell: {}
    nolintlint:
      require-explanation: true
      require-specific: true
    usetesting:
      context-background: true
      context-todo: true

  exclusions:
    generated: strict
    presets:
      # Errors from Close, Flush, Remove and printing.
      - std-error-handling

formatters:
  enable:
    - gofmt
