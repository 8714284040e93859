#!/usr/bin/env bash
# Evaluates both versions of the demo agent with the sample dataset. Succeeds if the good one passes and the other is blocked.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
agents=()
trap 'kill "${agents[@]}" 2>/dev/null; rm -rf "$work"' EXIT

# evaluate VARIANT EXIT-CODE
evaluate() {
  local url code=0
  mkfifo "$work/$1"
  bin/demo-agent -variant "$1" -listen 127.0.0.1:0 >"$work/$1" &
  agents+=($!)
  read -r url <"$work/$1"
  printf '\n== The agent "%s"\n\n' "$1"
  bin/evalatch run -f config/samples/dataset.yaml -f config/samples/run.yaml --target "$url" --store "$work/demo.db" || code=$?
  if [[ $code != "$2" ]]; then
    echo "evalatch exited with $code, and $2 was expected" >&2
    exit 1
  fi
}

evaluate good 0
evaluate skips-permission 1
printf '\nThe good version passed. The one that skips the permission check was blocked, with exit code 1.\n'
