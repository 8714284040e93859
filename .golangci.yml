version: "2"
run:
  build-tags: [e2e, dist]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilnesserr, nolintlint, revive, rowserrcheck, unconvert, usestdlibvars, wastedassign]
  settings:
    misspell:
      ignore-rules: [forbiden, clas] # slips that tests make on purpose
    depguard:
      # Each layer names the first-party packages that it may import; a test may import any.
      rules:
        api:
          files: ["**/api/**", "!$test"]
          list-mode: lax
          deny: &own [{pkg: github.com/evalatch/evalatch, desc: a package imports only earlier layers}]
        values:
          files: ["**/internal/{heap,memo,jsonvalue,imageref,strict,sheet,formula,wildcard,leak,trace,stats,version}/**", "!$test"]
          list-mode: lax
          deny: *own
          allow:
          - github.com/evalatch/evalatch/api
          - github.com/evalatch/evalatch/internal/jsonvalue
        decisions:
          files: ["**/internal/{redact,production,promote,pattern,shrink,words,yamltext,rubric,dataset,importer,check,proof,spans,target,judge,label,calibration,mock,otlp,trial,verdict,gate,slots,manifest,artifact,diff}/**", "!$test"]
          list-mode: lax
          deny:
          - {pkg: github.com/evalatch/evalatch/internal/engine, desc: a later layer}
          - &store {pkg: github.com/evalatch/evalatch/internal/store, desc: a later layer}
          - &server {pkg: github.com/evalatch/evalatch/internal/server, desc: a later layer}
          - &report {pkg: github.com/evalatch/evalatch/internal/report, desc: a later layer}
          - &cli {pkg: github.com/evalatch/evalatch/internal/cli, desc: a later layer}
        engine:
          files: ["**/internal/engine/**", "!$test"]
          list-mode: lax
          deny: [*store, *server, *report, *cli]
        store:
          files: ["**/internal/store/**", "!$test"]
          list-mode: lax
          deny: [*server, *report, *cli]
        all-but-the-command-line:
          files: ["**/internal/{inspect,review,ui,plan,server,intake,checker,report,metrics,notify,kubeapi,cluster,operator}/**", "**/controllers/**", "!$test"]
          list-mode: lax
          deny: [*cli]
        all-but-the-operator:
          files: ["**/internal/**", "**/cmd/evalatch/**", "!**/internal/{cluster,operator}/**", "!$test"]
          list-mode: lax
          deny:
          - {pkg: sigs.k8s.io/controller-runtime, desc: it would slow the start of every command and shard}
          - {pkg: k8s.io/client-go/kubernetes, desc: it would slow the start of every command and shard}
          - {pkg: github.com/evalatch/evalatch/internal/cluster, desc: a later layer}
          - {pkg: github.com/evalatch/evalatch/internal/operator, desc: a later layer}
          - {pkg: github.com/evalatch/evalatch/controllers, desc: a later layer}
        pure:
          files: ["**/internal/{doctor,trace,spans,leak,redact,production,promote,pattern,shrink,words,yamltext,rubric,check,proof,label,calibration,stats,verdict,gate,slots,diff,plan}/**", "!$test"]
          list-mode: lax
          deny:
          - {pkg: os, desc: this package does no I/O}
          - {pkg: net/http, desc: this package does no I/O}
          - {pkg: database/sql, desc: this package does no I/O}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/evalatch/evalatch]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
