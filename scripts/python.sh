#!/usr/bin/env bash
# Usage: python.sh MODULE...
#
# Prints a Python 3.11 or later that has these modules: $PYTHON if it is set, or else the system's, or the one on the PATH.
set -euo pipefail

has_all='import importlib.util, sys; sys.exit(sys.version_info < (3, 11) or not all(map(importlib.util.find_spec, sys.argv[1:])))'
for python in ${PYTHON:-/usr/bin/python3 python3}; do
	if "$python" -c "$has_all" "$@" 2>/dev/null; then
		command -v "$python"
		exit
	fi
done
echo "No Python 3.11 or later has all of: $*. Run \`make tools\`, or install them and set PYTHON." >&2
exit 1
