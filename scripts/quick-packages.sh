#!/usr/bin/env bash
# Lists the packages whose tests need no Postgres, Node, browser or other program.
set -euo pipefail
cd "$(dirname "$0")/.."

go list -test -f '{{if eq .Name "main"}}{{.ImportPath}} {{join .Deps " "}}{{end}}' ./... |
	grep '^[^ ]*\.test ' | grep -Ev '/testkit/(pgtest|official|browser|tools)|^[^ ]*/(test/|db/postgres|demo)' | sed 's/\.test .*//'
