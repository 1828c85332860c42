#!/usr/bin/env bash
# Checks the two promises against the last release: that its exported Go names still work,
# and that its data opens and its verifier accepts what the current code publishes.
set -euo pipefail
cd "$(dirname "$0")/.."

release=ed756e6
module=$(go list -m)
work=$PWD/bin/release-$release

if [ ! -x "$work/teppi" ]; then
	git cat-file -e "$release^{commit}" 2>/dev/null || { echo "This needs commit $release: run git fetch --unshallow." >&2; exit 1; }
	mkdir -p "$work/source"
	git archive "$release" | tar x -C "$work/source"
	GOBIN=$work go install "golang.org/x/exp/cmd/apidiff@$(go list -m -f '{{.Version}}' golang.org/x/exp)"
	(cd "$work/source" && "$work/apidiff" -m -w "$work/api" "$module" && go build -o "$work/teppi" ./cmd/teppi)
fi

# A constant that names a version may change its value.
"$work/apidiff" -m -incompatible "$work/api" "$module" 2>"$work/log" >"$work/changes" || { cat "$work/log" >&2; exit 1; }
if grep -Ev 'Version: value changed from' "$work/changes"; then
	echo "These changes break programs that were written against $release." >&2
	exit 1
fi
echo "Every exported name of $release still works."

TEPPI_RELEASED=$work/teppi go test -vet=off -count=1 ./test/upgrade
