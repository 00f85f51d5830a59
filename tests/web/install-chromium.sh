#!/bin/sh
# Installs Debian's Chromium for the page's tests, if this is Debian and we are root. It never fails.
command -v chromium >/dev/null && exit 0
command -v chromium-browser >/dev/null && exit 0
if [ "$(id -u)" = 0 ] && grep -qsx "ID=debian" /etc/os-release; then
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null && exit 0
fi
echo "Skipped: the page's browser tests need Chromium on PATH. On Debian: sudo apt-get install chromium"
