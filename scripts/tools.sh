#!/usr/bin/env bash
# Installs what is missing: "postgres" for the demo, "packages" to build the npm and Python packages, or "all" for the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

has() { command -v "$1" >/dev/null; }

apt=() brew=()
need() { apt+=("$1") brew+=("$2"); }

if [ "$1" != packages ] && ! has initdb && ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null &&
	! compgen -G '/usr/pgsql-*/bin/initdb' >/dev/null &&
	! compgen -G '/opt/homebrew/opt/postgresql@*' >/dev/null && ! compgen -G '/usr/local/opt/postgresql@*' >/dev/null; then
	need postgresql postgresql@17
fi
if [ "$1" != postgres ]; then
	has npm || need npm node
	# The Python client is built, tested and type-checked with Debian's packages. Elsewhere, set PYTHON to a Python that has these.
	modules=(setuptools wheel)
	[ "$1" = packages ] || modules+=(pip httpx cryptography idna mypy)
	if has apt-get && ! scripts/python.sh "${modules[@]}" &>/dev/null; then
		apt+=("${modules[@]/#/python3-}")
	fi
fi
if [ "$1" = all ]; then
	has chromium || need chromium chromium
	has curl || need curl curl
	has jq || need jq jq
	has ssh-agent || need openssh-client openssh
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

for folder in test/interop assay/interop packages/typescript; do
	if [ "$folder/package-lock.json" -nt "$folder/node_modules/.package-lock.json" ]; then
		(cd "$folder" && npm ci --ignore-scripts --loglevel=error)
	fi
done

# The tests that use these are skipped without them.
if [ ! -d bin/tools ] && has micromamba; then
	micromamba create -q -y -p "$PWD/bin/tools" -c conda-forge docker-compose seaweedfs
fi
if ! has litewitness && [ ! -x bin/litewitness ]; then
	GOBIN=$PWD/bin go install filippo.io/torchwood/cmd/{litewitness,witnessctl}@v0.6.1
fi
# Debian's prometheus is only unpacked, since installing it would start a server.
if ! has promtool && [ ! -x bin/promtool ] && has apt-get; then
	mkdir -p bin
	(cd bin && apt-get download -qq prometheus 2>/dev/null &&
		dpkg-deb --fsys-tarfile prometheus_*.deb | tar x --strip-components 3 ./usr/bin/promtool) || echo "promtool could not be had" >&2
	rm -f bin/prometheus_*.deb
fi
