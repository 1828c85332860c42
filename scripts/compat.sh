#!/usr/bin/env bash
# Checks the two promises against the last release: that its exported Go names still work,
# and that its data opens and its verifier accepts what the current code publishes.
set -euo pipefail
cd "$(dirname "$0")/.."

release=ed756e6
module=$(go list -m)
work=$PWD/bin/release-$release
# These public packages now hold aliases of the types in internal/rules.
aliased=(judge terms)

if [ ! -x "$work/teppi" ]; then
	git cat-file -e "$release^{commit}" 2>/dev/null || { echo "This needs commit $release: run git fetch --unshallow." >&2; exit 1; }
	source=$(mktemp -d)
	trap 'rm -rf "$source"' EXIT
	git archive "$release" | tar x -C "$source"
	GOBIN=$work go install "golang.org/x/exp/cmd/apidiff@$(go list -m -f '{{.Version}}' golang.org/x/exp)"
	(
		cd "$source"
		"$work/apidiff" -m -w "$work/api" "$module"
		for name in "${aliased[@]}"; do "$work/apidiff" -w "$work/api-$name" "./probe/$name"; done
		go build -o "$work/teppi" ./cmd/teppi
	)
fi

changes() {
	"$work/apidiff" -m -incompatible "$work/api" "$module"
	# apidiff does not look behind an alias into another package, so those types are compared where they now are.
	# A name that is missing there is reported above if the public package lacks it too.
	for name in "${aliased[@]}"; do
		"$work/apidiff" -allow-internal -incompatible "$work/api-$name" "./internal/rules/$name" | sed -E '/^- [A-Za-z0-9]+: removed$/d'
	done
}
changes 2>"$work/log" >"$work/changes" || { cat "$work/log" >&2; exit 1; }

# Two changes break no program: a constant that names a version gets a new value, or a type moves to another folder of this module.
if sed -E "s#$module/[a-z0-9/]+\.##g" "$work/changes" | grep -Ev 'Version: value changed from|: changed from (.+) to \1$'; then
	echo "These changes break programs that were written against $release." >&2
	exit 1
fi
echo "Every exported name of $release still works."

TEPPI_RELEASED=$work/teppi go test -vet=off -count=1 ./test/upgrade
