version: "2"

run:
  tests: true

linters:
  default: standard
  disable:
    - govet # `make lint` runs it by itself
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - wastedassign
  settings:
    lll:
      line-length: 140
    # Imports run one way. Each folder of internal/ may import only those listed before it.
    depguard:
      rules:
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/teppi/teppi}]
          allow:
            - github.com/teppi/teppi/internal/base
        rules:
          files: ["${base-path}/internal/rules/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/teppi/teppi}]
          allow:
            - github.com/teppi/teppi/internal/base/rails
            - github.com/teppi/teppi/internal/rules
            - github.com/teppi/teppi/scoring
        net:
          files: ["${base-path}/internal/net/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/teppi/teppi}]
          allow:
            - github.com/teppi/teppi/internal/base
            - github.com/teppi/teppi/internal/rules
            - github.com/teppi/teppi/internal/net
        db:
          files: ["${base-path}/internal/db/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/teppi/teppi}]
          allow:
            - github.com/teppi/teppi/internal/base
            - github.com/teppi/teppi/internal/rules
            - github.com/teppi/teppi/internal/net
            - github.com/teppi/teppi/internal/db
        pay:
          files: ["${base-path}/internal/pay/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/teppi/teppi}]
          allow:
            - github.com/teppi/teppi/internal/base
            - github.com/teppi/teppi/internal/rules
            - github.com/teppi/teppi/internal/net
            - github.com/teppi/teppi/internal/db
            - github.com/teppi/teppi/internal/pay
            - github.com/teppi/teppi/scoring
        catalog:
          files: ["${base-path}/internal/catalog/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/teppi/teppi}]
          allow:
            - github.com/teppi/teppi/internal/base
            - github.com/teppi/teppi/internal/rules
            - github.com/teppi/teppi/internal/net
            - github.com/teppi/teppi/internal/db
            - github.com/teppi/teppi/internal/pay
            - github.com/teppi/teppi/internal/catalog
        prober:
          files: ["${base-path}/internal/prober/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/teppi/teppi}]
          allow:
            - github.com/teppi/teppi/internal/base
            - github.com/teppi/teppi/internal/rules
            - github.com/teppi/teppi/internal/net
            - github.com/teppi/teppi/internal/pay
            - github.com/teppi/teppi/internal/catalog
            - github.com/teppi/teppi/internal/prober
        record:
          files: ["${base-path}/internal/record/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/teppi/teppi}]
          allow:
            - github.com/teppi/teppi/internal/base
            - github.com/teppi/teppi/internal/rules
            - github.com/teppi/teppi/internal/net
            - github.com/teppi/teppi/internal/db
            - github.com/teppi/teppi/internal/pay
            - github.com/teppi/teppi/internal/catalog
            - github.com/teppi/teppi/internal/record
            - github.com/teppi/teppi/scoring
        standings:
          files: ["${base-path}/internal/standings/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/teppi/teppi}]
          allow:
            - github.com/teppi/teppi/internal/base
            - github.com/teppi/teppi/internal/rules
            - github.com/teppi/teppi/internal/net
            - github.com/teppi/teppi/internal/db
            - github.com/teppi/teppi/internal/pay
            - github.com/teppi/teppi/internal/catalog
            - github.com/teppi/teppi/internal/record
            - github.com/teppi/teppi/internal/standings
            - github.com/teppi/teppi/scoring
            - github.com/teppi/teppi/scorecard$
        watch:
          files: ["${base-path}/internal/watch/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/teppi/teppi}]
          allow:
            - github.com/teppi/teppi/internal/base
            - github.com/teppi/teppi/internal/rules
            - github.com/teppi/teppi/internal/net
            - github.com/teppi/teppi/internal/db
            - github.com/teppi/teppi/internal/pay
            - github.com/teppi/teppi/internal/catalog
            - github.com/teppi/teppi/internal/record
            - github.com/teppi/teppi/internal/standings
            - github.com/teppi/teppi/internal/watch
            - github.com/teppi/teppi/scoring
            - github.com/teppi/teppi/scorecard$
        operator:
          files: ["${base-path}/internal/operator/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/teppi/teppi}]
          allow:
            - github.com/teppi/teppi/internal/base
            - github.com/teppi/teppi/internal/rules
            - github.com/teppi/teppi/internal/net
            - github.com/teppi/teppi/internal/db
            - github.com/teppi/teppi/internal/pay
            - github.com/teppi/teppi/internal/catalog
            - github.com/teppi/teppi/internal/record
            - github.com/teppi/teppi/internal/operator
            - github.com/teppi/teppi/scoring
        the-sandbox-is-for-demos:
          files: ["!$test", "!${base-path}/internal/sandbox/**", "!${base-path}/internal/testkit/**", "!${base-path}/test/**", "!**/demo.go", "!**/demo/**", "!**/sandchain/**"]
          deny: [{pkg: github.com/teppi/teppi/internal/sandbox}]
        the-testkit-is-for-tests:
          files: ["!$test", "!${base-path}/internal/testkit/**", "!${base-path}/test/**", "!**/gradetest/**"]
          deny: [{pkg: github.com/teppi/teppi/internal/testkit}]
        wiring-comes-last:
          files: ["${base-path}/api/**", "${base-path}/client/**", "${base-path}/probe/**", "${base-path}/scorecard/**", "${base-path}/scoring/**", "${base-path}/wallets/**", "!$test"]
          deny: [{pkg: github.com/teppi/teppi/internal/app}]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    paths:
      - node_modules

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
