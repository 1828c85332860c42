#!/usr/bin/env bash
# Installs what is missing: "postgres" for the demo, or "all" for the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

has() { command -v "$1" >/dev/null; }

apt=() brew=()
need() { apt+=("$1") brew+=("$2"); }

if ! has initdb && ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null &&
	! compgen -G '/usr/pgsql-*/bin/initdb' >/dev/null &&
	! compgen -G '/opt/homebrew/opt/postgresql@*' >/dev/null && ! compgen -G '/usr/local/opt/postgresql@*' >/dev/null; then
	need postgresql postgresql@17
fi
if [ "$1" = all ]; then
	has npm || need npm node
	has chromium || need chromium chromium
fi

if [ ${#apt[@]} -gt 0 ]; then
	if has apt-get; then
		sudo=(env DEBIAN_FRONTEND=noninteractive)
		[ "$(id -u)" = 0 ] || sudo=(sudo "${sudo[@]}")
		echo "Installing ${apt[*]}" >&2
		"${sudo[@]}" apt-get update -qq
		"${sudo[@]}" apt-get install -y -qq --no-install-recommends "${apt[@]}" >/dev/null
	elif has brew; then
		brew install "${brew[@]}"
	else
		echo "Install ${apt[*]} with your package manager, then run this again." >&2
		exit 1
	fi
fi
[ "$1" = all ] || exit 0

for folder in interop assay/interop; do
	if [ "$folder/package-lock.json" -nt "$folder/node_modules/.package-lock.json" ]; then
		(cd "$folder" && npm ci --ignore-scripts --loglevel=error)
	fi
done

# Three tests use these, and are skipped without them.
if [ ! -d bin/tools ] && has micromamba; then
	micromamba create -q -y -p "$PWD/bin/tools" -c conda-forge prometheus docker-compose seaweedfs
fi
