#!/bin/sh
# Installs what `make demo` or `make test` needs and this machine lacks. On Debian and
# Ubuntu it uses apt; elsewhere it says what is missing. A second word, node, adds Node.
set -eu

have() { command -v "$1" >/dev/null 2>&1; }

have_browser() {
	[ -n "${LONGHAUL_BROWSER:-}" ] || [ -d "/Applications/Google Chrome.app" ] || [ -d /Applications/Chromium.app ] ||
		have chromium-headless-shell || have chromium || have chromium-browser || have google-chrome
}

missing=""
need() { have "$1" || missing="$missing ${2:-$1}"; }

need git
need bash
if [ "${1:-}" = test ]; then
	need git-lfs
	need ssh-keygen openssh-client
	need gcc "gcc libc6-dev" # The race detector links with it.
fi
if [ "${2:-}" = node ]; then
	need node nodejs
	need npm
fi

system=$(. /etc/os-release 2>/dev/null && echo "${ID:-}") || system=""
chrome=""
if [ "$system" = debian ]; then
	if [ "${1:-}" = test ]; then
		need chromium-headless-shell
		need chromium
	elif ! have_browser; then
		need chromium-headless-shell
	fi
elif ! have_browser; then
	# Ubuntu's own Chromium is a snap, which does not run in containers or read /tmp.
	if [ "$system" = ubuntu ] && [ "$(dpkg --print-architecture)" = amd64 ]; then
		chrome=yes
		need curl "curl ca-certificates"
	else
		missing="$missing chromium-browser"
	fi
fi

[ -n "$missing$chrome" ] || exit 0
if [ "$system" != debian ] && [ "$system" != ubuntu ]; then
	echo "Please install these, then try again:$missing" >&2
	echo "(Any Chrome, Chromium or Edge will do as the browser. LONGHAUL_BROWSER can name it.)" >&2
	exit 1
fi

sudo=""
[ "$(id -u)" = 0 ] || sudo=sudo
apt_install() { $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null; }

echo "Installing:$missing${chrome:+ google-chrome-stable}"
$sudo apt-get update -qq
# shellcheck disable=SC2086 # The words are package names.
apt_install fonts-dejavu-core $missing
if [ -n "$chrome" ]; then
	folder=$(mktemp -d)
	trap 'rm -rf "$folder"' EXIT
	curl -fsSL -o "$folder/chrome.deb" https://dl.google.com/linux/direct/google-chrome-stable_current_amd64.deb
	apt_install "$folder/chrome.deb"
fi
