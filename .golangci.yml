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
    # These rules are the import rule of docs/architecture.md. Each folder of
    # internal/ lists the parts of the project that it may import.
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
          deny: &project
            - pkg: opgrade.dev/opgrade
              desc: this folder may import only what its allow list in .golangci.yml names
        text:
          list-mode: lax
          files: ["${base-path}/internal/text/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/internal/text
        memo:
          list-mode: lax
          files: ["${base-path}/internal/memo/**", "!$test"]
          deny: *project
        kube:
          list-mode: lax
          files: ["${base-path}/internal/kube/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/memo
            - opgrade.dev/opgrade/internal/kube
        source:
          list-mode: lax
          files: ["${base-path}/internal/source/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/memo
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
        check:
          list-mode: lax
          files: ["${base-path}/internal/check/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/memo
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
            - opgrade.dev/opgrade/internal/check
        release:
          list-mode: lax
          files: ["${base-path}/internal/release/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
            - opgrade.dev/opgrade/internal/check
            - opgrade.dev/opgrade/internal/release
        approval:
          list-mode: lax
          files: ["${base-path}/internal/approval/**", "!$test", "!**/olmtest/**"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/api
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
            - opgrade.dev/opgrade/internal/check
            - opgrade.dev/opgrade/internal/release
            - opgrade.dev/opgrade/internal/approval
        instances:
          list-mode: lax
          files: ["${base-path}/internal/instances/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/migration
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
            - opgrade.dev/opgrade/internal/check
            - opgrade.dev/opgrade/internal/release
            - opgrade.dev/opgrade/internal/instances
        inventory:
          list-mode: lax
          files: ["${base-path}/internal/inventory/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/memo
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
            - opgrade.dev/opgrade/internal/check
            - opgrade.dev/opgrade/internal/release
            - opgrade.dev/opgrade/internal/approval
            - opgrade.dev/opgrade/internal/inventory
        upgrade:
          list-mode: lax
          files: ["${base-path}/internal/upgrade/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/migration
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
            - opgrade.dev/opgrade/internal/check
            - opgrade.dev/opgrade/internal/release
            - opgrade.dev/opgrade/internal/instances
            - opgrade.dev/opgrade/internal/inventory
            - opgrade.dev/opgrade/internal/upgrade
        rollout:
          list-mode: lax
          files: ["${base-path}/internal/rollout/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/check
            - opgrade.dev/opgrade/internal/release
            - opgrade.dev/opgrade/internal/upgrade
            - opgrade.dev/opgrade/internal/rollout
        review:
          list-mode: lax
          files: ["${base-path}/internal/review/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
            - opgrade.dev/opgrade/internal/check
            - opgrade.dev/opgrade/internal/release
            - opgrade.dev/opgrade/internal/upgrade
            - opgrade.dev/opgrade/internal/review
        report:
          list-mode: lax
          files: ["${base-path}/internal/report/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/migration
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
            - opgrade.dev/opgrade/internal/check
            - opgrade.dev/opgrade/internal/release
            - opgrade.dev/opgrade/internal/approval
            - opgrade.dev/opgrade/internal/instances
            - opgrade.dev/opgrade/internal/inventory
            - opgrade.dev/opgrade/internal/rollout
            - opgrade.dev/opgrade/internal/review
            - opgrade.dev/opgrade/internal/report
        controller:
          list-mode: lax
          files: ["${base-path}/internal/controller/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/api
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
            - opgrade.dev/opgrade/internal/check
            - opgrade.dev/opgrade/internal/release
            - opgrade.dev/opgrade/internal/approval
            - opgrade.dev/opgrade/internal/instances
            - opgrade.dev/opgrade/internal/inventory
            - opgrade.dev/opgrade/internal/upgrade
            - opgrade.dev/opgrade/internal/controller
        sandbox:
          list-mode: lax
          files: ["${base-path}/internal/sandbox/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/internal/sandbox
        demo:
          list-mode: lax
          files: ["${base-path}/internal/demo/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/examples
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
            - opgrade.dev/opgrade/internal/report
            - opgrade.dev/opgrade/internal/sandbox
            - opgrade.dev/opgrade/internal/demo
        cli:
          list-mode: lax
          files: ["${base-path}/internal/cli/**", "!$test"]
          deny: *project
          allow:
            - opgrade.dev/opgrade/api
            - opgrade.dev/opgrade/migration
            - opgrade.dev/opgrade/internal/text
            - opgrade.dev/opgrade/internal/kube
            - opgrade.dev/opgrade/internal/source
            - opgrade.dev/opgrade/internal/check
            - opgrade.dev/opgrade/internal/release
            - opgrade.dev/opgrade/internal/approval
            - opgrade.dev/opgrade/internal/instances
            - opgrade.dev/opgrade/internal/inventory
            - opgrade.dev/opgrade/internal/upgrade
            - opgrade.dev/opgrade/internal/review
            - opgrade.dev/opgrade/internal/report
            - opgrade.dev/opgrade/internal/controller
            - opgrade.dev/opgrade/internal/demo
            - opgrade.dev/opgrade/internal/rollout
            - opgrade.dev/opgrade/internal/cli
        # A folder that has no rule above can import nothing of the project, and
        # no folder above can import it.
        new-folder:
          list-mode: lax
          deny: *project
          files:
            - ${base-path}/internal/**
            - "!${base-path}/internal/text/**"
            - "!${base-path}/internal/memo/**"
            - "!${base-path}/internal/kube/**"
            - "!${base-path}/internal/source/**"
            - "!${base-path}/internal/check/**"
            - "!${base-path}/internal/release/**"
            - "!${base-path}/internal/approval/**"
            - "!${base-path}/internal/instances/**"
            - "!${base-path}/internal/inventory/**"
            - "!${base-path}/internal/upgrade/**"
            - "!${base-path}/internal/rollout/**"
            - "!${base-path}/internal/review/**"
            - "!${base-path}/internal/report/**"
            - "!${base-path}/internal/controller/**"
            - "!${base-path}/internal/sandbox/**"
            - "!${base-path}/internal/demo/**"
            - "!${base-path}/internal/cli/**"
            - "!${base-path}/internal/testutil/**"
        # Below the pipeline, a package takes values and returns values unless it
        # is listed here as one that talks to a cluster.
        pure:
          list-mode: lax
          files:
            - ${base-path}/internal/text/**
            - ${base-path}/internal/memo/**
            - ${base-path}/internal/kube/**
            - ${base-path}/internal/source/**
            - ${base-path}/internal/check/**
            - ${base-path}/internal/release/**
            - ${base-path}/internal/approval/**
            - ${base-path}/internal/instances/**
            - "!${base-path}/internal/kube/cluster/**"
            - "!${base-path}/internal/check/live/**"
            - "!${base-path}/internal/release/dryrun/**"
            - "!${base-path}/internal/release/apply/**"
            - "!${base-path}/internal/release/helm/**"
            - "!${base-path}/internal/release/history/**"
            - "!${base-path}/internal/approval/extension/**"
            - "!${base-path}/internal/approval/installplan/**"
            - "!${base-path}/internal/instances/backup/**"
            - "!${base-path}/internal/instances/migrate/**"
            - "!$test"
          allow:
            - k8s.io/client-go/kubernetes/scheme
          deny:
            - pkg: k8s.io/apiextensions-apiserver/pkg/client
              desc: &pure this package takes values, and uses no Kubernetes client
            - pkg: k8s.io/cli-runtime
              desc: *pure
            - pkg: k8s.io/client-go
              desc: *pure
            - pkg: sigs.k8s.io/controller-runtime
              desc: *pure
            - pkg: opgrade.dev/opgrade/internal/kube/cluster
              desc: *pure
            - pkg: opgrade.dev/opgrade/internal/check/live
              desc: *pure
            - pkg: opgrade.dev/opgrade/internal/release/dryrun
              desc: *pure
            - pkg: opgrade.dev/opgrade/internal/release/apply
              desc: *pure
            - pkg: opgrade.dev/opgrade/internal/release/helm
              desc: *pure
            - pkg: opgrade.dev/opgrade/internal/release/history
              desc: *pure
            - pkg: opgrade.dev/opgrade/internal/approval/extension
              desc: *pure
            - pkg: opgrade.dev/opgrade/internal/approval/installplan
              desc: *pure
            - pkg: opgrade.dev/opgrade/internal/instances/backup
              desc: *pure
            - pkg: opgrade.dev/opgrade/internal/instances/migrate
              desc: *pure
        everywhere:
          list-mode: lax
          deny:
            - pkg: helm.sh/helm/v4/pkg/action
              desc: &wasm this part of Helm's SDK links a WebAssembly runtime; use internal/source/chart
            - pkg: helm.sh/helm/v4/pkg/cli
              desc: *wasm
            - pkg: helm.sh/helm/v4/pkg/downloader
              desc: *wasm
            - pkg: helm.sh/helm/v4/pkg/getter
              desc: *wasm
            - pkg: helm.sh/helm/v4/pkg/postrenderer
              desc: *wasm
            - pkg: helm.sh/helm/v4/pkg/repo
              desc: *wasm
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
      # Kubernetes has far more kinds than kube.Type names.
      ignore-enum-types: ^opgrade\.dev/opgrade/internal/kube\.Type$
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
