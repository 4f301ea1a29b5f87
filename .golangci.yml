version: "2"
run:
  timeout: 30m
  build-tags: [interop, packaging]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, ginkgolinter, lll, misspell, nilerr, nolintlint, unconvert, usestdlibvars]
  settings:
    lll:
      line-length: 140
      tab-width: 4
    misspell:
      ignore-rules: [cancelled, cancelling]
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/onsi/gomega/gstruct]
    # Imports point one way. Each rule lists the packages of ours that its files may import, from the lowest layer up.
    depguard:
      rules:
        apis:
          list-mode: lax
          files: ["**/apis/**"]
          allow: [github.com/stackjob/stackjob/apis]
          deny: &ours
            - pkg: github.com/stackjob/stackjob
              desc: imports point one way; see .golangci.yml
        foundations:
          list-mode: lax
          files:
            - "**/internal/bom/**"
            - "**/internal/egress/**"
            - "**/internal/gitops/**"
            - "**/internal/lenient/**"
            - "**/internal/pods/**"
            - "**/internal/protocol/**"
            - "**/internal/queue/**"
            - "**/internal/refs/**"
            - "**/internal/shell/**"
            - "**/internal/window/**"
            - "!$test"
          allow:
            - github.com/stackjob/stackjob/apis
          deny: *ours
        pure:
          list-mode: lax
          files:
            - "**/internal/decide/**"
            - "**/internal/exports/**"
            - "**/internal/hold/**"
            - "**/internal/markdown/**"
            - "**/internal/notices/**"
            - "**/internal/preview/**"
            - "**/internal/sweep/**"
            - "**/internal/view/**"
            - "**/jobtemplate/**"
            - "!$test"
          allow:
            - github.com/stackjob/stackjob/apis
            - github.com/stackjob/stackjob/internal/decide
            - github.com/stackjob/stackjob/internal/exports
            - github.com/stackjob/stackjob/internal/gitops
            - github.com/stackjob/stackjob/internal/hold
            - github.com/stackjob/stackjob/internal/notices
            - github.com/stackjob/stackjob/internal/pods
            - github.com/stackjob/stackjob/internal/protocol
            - github.com/stackjob/stackjob/internal/refs
            - github.com/stackjob/stackjob/internal/shell
            - github.com/stackjob/stackjob/internal/window
          deny:
            - pkg: github.com/stackjob/stackjob
              desc: imports point one way; see .golangci.yml
            - pkg: k8s.io/client-go
              desc: these packages are pure
            - pkg: sigs.k8s.io/controller-runtime
              desc: these packages are pure
        source:
          list-mode: lax
          files:
            - "**/internal/source/**"
            - "!$test"
          allow:
            - github.com/stackjob/stackjob/apis
            - github.com/stackjob/stackjob/internal/bom
            - github.com/stackjob/stackjob/internal/egress
            - github.com/stackjob/stackjob/internal/protocol
            - github.com/stackjob/stackjob/internal/refs
            - github.com/stackjob/stackjob/internal/source
          deny: *ours
        runner:
          list-mode: lax
          files:
            - "**/internal/runner/**"
            - "!$test"
          allow:
            - github.com/stackjob/stackjob/apis
            - github.com/stackjob/stackjob/internal/bom
            - github.com/stackjob/stackjob/internal/markdown
            - github.com/stackjob/stackjob/internal/protocol
            - github.com/stackjob/stackjob/internal/runner
            - github.com/stackjob/stackjob/internal/shell
            - github.com/stackjob/stackjob/internal/source
          deny: *ours
        # The cache of packages knows nothing of a run, of the Pulumi CLI or of the Kubernetes API.
        depcache:
          list-mode: lax
          files:
            - "**/internal/runner/depcache/**"
            - "!$test"
          allow:
            - github.com/stackjob/stackjob/apis
            - github.com/stackjob/stackjob/internal/bom
            - github.com/stackjob/stackjob/internal/runner/environ
            - github.com/stackjob/stackjob/internal/runner/files
            - github.com/stackjob/stackjob/internal/runner/runlog
          deny: *ours
        actions:
          list-mode: lax
          files:
            - "**/internal/cluster/**"
            - "**/internal/actions/**"
            - "!$test"
          allow:
            - github.com/stackjob/stackjob/apis
            - github.com/stackjob/stackjob/internal/cluster
            - github.com/stackjob/stackjob/internal/lenient
            - github.com/stackjob/stackjob/internal/preview
            - github.com/stackjob/stackjob/internal/protocol
            - github.com/stackjob/stackjob/internal/shell
            - github.com/stackjob/stackjob/internal/source
            - github.com/stackjob/stackjob/internal/view
          deny: *ours
        # The front ends forge, cli and web never import each other.
        senders:
          list-mode: lax
          files:
            - "**/internal/forge/**"
            - "**/internal/notify/**"
            - "!$test"
          allow:
            - github.com/stackjob/stackjob/apis
            - github.com/stackjob/stackjob/internal/egress
            - github.com/stackjob/stackjob/internal/markdown
            - github.com/stackjob/stackjob/internal/preview
            - github.com/stackjob/stackjob/internal/protocol
            - github.com/stackjob/stackjob/internal/source/git
            - github.com/stackjob/stackjob/internal/view
          deny: *ours
        people:
          list-mode: lax
          files:
            - "**/internal/cli/**"
            - "**/internal/web/**"
            - "!$test"
          allow:
            - github.com/stackjob/stackjob/apis
            - github.com/stackjob/stackjob/internal/actions
            - github.com/stackjob/stackjob/internal/cluster
            - github.com/stackjob/stackjob/internal/lenient
            - github.com/stackjob/stackjob/internal/markdown
            - github.com/stackjob/stackjob/internal/protocol
            - github.com/stackjob/stackjob/internal/view
          deny: *ours
        cache:
          list-mode: lax
          files:
            - "**/internal/cache/**"
            - "**/internal/kube/**"
            - "!$test"
          allow:
            - github.com/stackjob/stackjob/apis
            - github.com/stackjob/stackjob/internal/bom
            - github.com/stackjob/stackjob/internal/decide
            - github.com/stackjob/stackjob/internal/forge
            - github.com/stackjob/stackjob/internal/gitops
            - github.com/stackjob/stackjob/internal/hold
            - github.com/stackjob/stackjob/internal/kube
            - github.com/stackjob/stackjob/internal/lenient
            - github.com/stackjob/stackjob/internal/protocol
            - github.com/stackjob/stackjob/internal/refs
            - github.com/stackjob/stackjob/internal/source
            - github.com/stackjob/stackjob/internal/sweep
          deny: *ours
        # No controller imports another. Package controllers puts them together.
        controllers:
          list-mode: lax
          files:
            - "**/controllers/forge/**"
            - "**/controllers/hold/**"
            - "**/controllers/program/**"
            - "**/controllers/stack/**"
            - "!$test"
          allow:
            - github.com/stackjob/stackjob/apis
            - github.com/stackjob/stackjob/internal/cache
            - github.com/stackjob/stackjob/internal/decide
            - github.com/stackjob/stackjob/internal/egress
            - github.com/stackjob/stackjob/internal/exports
            - github.com/stackjob/stackjob/internal/forge
            - github.com/stackjob/stackjob/internal/gitops
            - github.com/stackjob/stackjob/internal/hold
            - github.com/stackjob/stackjob/internal/kube
            - github.com/stackjob/stackjob/internal/lenient
            - github.com/stackjob/stackjob/internal/markdown
            - github.com/stackjob/stackjob/internal/notices
            - github.com/stackjob/stackjob/internal/notify
            - github.com/stackjob/stackjob/internal/pods
            - github.com/stackjob/stackjob/internal/protocol
            - github.com/stackjob/stackjob/internal/queue
            - github.com/stackjob/stackjob/internal/refs
            - github.com/stackjob/stackjob/internal/source
            - github.com/stackjob/stackjob/internal/sweep
            - github.com/stackjob/stackjob/internal/view
            - github.com/stackjob/stackjob/jobtemplate
          deny: *ours
        e2e:
          list-mode: lax
          files: ["**/e2e/**"]
          deny:
            - pkg: github.com/stackjob/stackjob/hack
              desc: hack imports e2e, and never the reverse
  exclusions:
    presets: [std-error-handling]
    rules:
      # A marker cannot be broken over lines, and a row of a test table is best kept on one.
      - linters: [lll]
        source: \+kubebuilder
      - linters: [lll]
        path: _test\.go$|^e2e/|^hack/
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
