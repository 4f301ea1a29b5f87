# shellcheck shell=bash disable=SC2034
# Shared by the scripts in hack/: where things live, and how a script gives up.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${STACKJOB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/stackjob}
# Links to the pinned version of each tool.
bin=$cache/bin

die() {
  echo "$*" >&2
  exit 1
}

# need PROGRAM HOW-TO-GET-IT
need() { command -v "$1" >/dev/null || die "$1 is missing: $2"; }

step() { printf '\n== %s\n' "$*"; }
