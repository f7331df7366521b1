# shellcheck shell=bash
# What the recipes share.
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")

# Prints the recipe's head comment, unless it got at least $1 arguments, counted in $2.
need_arguments() {
  [ "$2" -lt "$1" ] || return 0
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

# filter_with "[--OPTION...] ELEMENT property=value..." INPUT OUTPUT [property=value|--OPTION...]
filter_with() {
  local words
  need_arguments 3 $#
  read -ra words <<<"$1"
  exec "$here/cudafilters" --input="$2" --output="$3" "${words[@]}" "${@:4}"
}

# stereo JOB LEAST_ARGUMENTS ARGUMENT...
stereo() {
  need_arguments "$2" $(($# - 2))
  exec /usr/bin/python3 "$here/stereo.py" "$1" "${@:3}"
}
