#!/bin/sh
# Type-checks and lints the page's source, and compares its committed build with a new one.
set -eu
cd "$(dirname "$0")"
if ! command -v npm >/dev/null || ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; then
    echo "Skipped: the checks of frontend/ need Node 20 or later, with npm."
    exit 0
fi
[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci
npm test
