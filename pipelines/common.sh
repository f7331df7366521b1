# shellcheck shell=bash
# What the recipes share. Files reach gst-launch-1.0 as descriptors, so that no name is ever read as
# part of a pipeline: the input is /dev/fd/3 and the output /dev/fd/4.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export GST_PLUGIN_PATH=$root/build/plugin${GST_PLUGIN_PATH:+:$GST_PLUGIN_PATH}
export GST_PLUGIN_FEATURE_RANK=${GST_PLUGIN_FEATURE_RANK-nvh264dec:MAX,nvh265dec:MAX}

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

# Prints the recipe's head comment, unless it got at least $1 arguments, counted in $2.
need_arguments() {
  [ "$2" -lt "$1" ] || return 0
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

# need_video FILE: also sets `streams` to the listing of all its streams.
need_video() {
  [ -f "$1" ] || fail "there is no file \"$1\""
  streams=$(gst-discoverer-1.0 /dev/fd/3 3<"$1" 2>/dev/null) || true
  grep -Eq '^ *(video|image)( #[0-9]+|\(image\))?.*:' <<<"$streams" ||
    fail "\"$1\" holds no video that GStreamer can decode"
}

# writing OUTPUT COMMAND...: OUTPUT is only replaced once the command has succeeded.
writing() {
  local output=$1 draft
  shift
  draft=$(mktemp -- "$output.XXXXXX")
  if "$@" 4>"$draft"; then
    chmod -- "=rw" "$draft"
    mv -- "$draft" "$output"
  else
    rm -f -- "$draft"
    fail "could not make \"$output\""
  fi
}

# The elements that end a video branch, and the muxer that goes with the output's name.
if gst-inspect-1.0 --exists nvh264enc; then
  encoder=(videoconvert ! nvh264enc rc-mode=constqp qp-const=18 ! h264parse)
else
  encoder=(videoconvert ! x264enc pass=qual quantizer=18 bitrate=100000 speed-preset=fast ! h264parse)
fi
muxer_for() { [[ ${1,,} == *.mkv ]] && echo matroskamux || echo mp4mux; }

# transcode INPUT OUTPUT ELEMENT [property=value...]: filters the video and copies the sound.
transcode() {
  local input=$1 output=$2 sound=()
  shift 2
  need_video "$input"
  if grep -Eq '^ *audio( #[0-9]+)?:' <<<"$streams"; then
    sound=(filesrc location=/dev/fd/3 ! parsebin ! queue ! mux.audio_0)
  fi
  writing "$output" gst-launch-1.0 -e -q --no-position \
    filesrc location=/dev/fd/3 ! decodebin ! videoconvert ! "$@" ! progressreport update-freq=1 ! \
    "${encoder[@]}" ! queue ! "$(muxer_for "$output")" name=mux ! filesink location=/dev/fd/4 \
    "${sound[@]}" 3<"$input"
}

# source_for FILE_OR_CAMERA DESCRIPTOR: sets `source` to the elements that give its pictures.
# shellcheck disable=SC2034
source_for() {
  if [ -c "$1" ]; then
    source=(v4l2src "device=/dev/fd/$2" ! decodebin ! videoconvert)
  else
    need_video "$1"
    source=(filesrc "location=/dev/fd/$2" ! decodebin ! videoconvert)
  fi
}

# show_or_save OUTPUT ELEMENTS...: to a window if OUTPUT is "-", else to a video file. The numbers
# of cudastereo are only ever saved whole, as FFV1.
show_or_save() {
  local output=$1 word ending=("${encoder[@]}")
  shift
  for word in "$@"; do
    case $word in
    output=color | output=2) ending=("${encoder[@]}") ;;
    output=all | output=4) fail "output=all has no video format; use pipelines/rig-cloud" ;;
    output=*) ending=(avenc_ffv1) ;;
    esac
  done
  if [ "$output" = - ]; then
    gst-launch-1.0 -q "$@" ! videoconvert ! autovideosink
    return
  fi
  [[ ${ending[0]} != avenc_ffv1 || ${output,,} == *.mkv ]] ||
    fail "16-bit numbers do not fit \"$output\"; give a name that ends in .mkv"
  writing "$output" gst-launch-1.0 -e -q "$@" ! "${ending[@]}" ! "$(muxer_for "$output")" ! \
    filesink location=/dev/fd/4
}
