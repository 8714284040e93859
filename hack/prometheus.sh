#!/usr/bin/env bash
# Prints a folder with prometheus and promtool: from PATH, or else from Debian, kept in the user's cache.
# conda-forge's package has no promtool.
set -euo pipefail

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/evalatch/prometheus

has_both() { [[ -x $1/prometheus && -x $1/promtool ]]; }

# The package is only unpacked, with package lists of its own: installing it needs root, and starts a server.
unpack_debian() (
  type apt-get dpkg-deb >/dev/null 2>&1 || return 1
  scratch=$(mktemp -d) && trap 'rm -rf "$scratch"' EXIT && cd "$scratch" && chmod a+rx . && mkdir -p lists/partial || return 1
  apt=(apt-get -qq -o "Dir::State::lists=$scratch/lists" -o "Dir::Cache=$scratch")
  "${apt[@]}" update && "${apt[@]}" download prometheus || return 1
  "${apt[@]}" download promtool 2>/dev/null || true # newer releases package it apart
  for package in *.deb; do dpkg-deb -x "$package" . || return 1; done
  mkdir -p "$CACHE" && mv usr/bin/prometheus usr/bin/promtool "$CACHE"
)

if found=$(type -P prometheus) && has_both "$(dirname "$found")"; then
  dirname "$found"
elif has_both "$CACHE" || unpack_debian >&2; then
  echo "$CACHE"
else
  echo "prometheus and promtool are not on PATH, and could not be taken from Debian" >&2
  exit 1
fi
