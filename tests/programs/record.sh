#!/bin/bash
# Builds the named programs and records what the GPU prints for them, if three runs agree and exit 0.
# Usage, on a machine with an H100: tests/programs/record.sh tests/programs/{apps,features}/*.cu
set -u
root=$(dirname "$0")

record() {
  local source=$1 suffix=$2 binary arch=90 flags run
  shift 2
  binary=$work/$(basename "$source" .cu)$suffix
  grep -q '^// needs: sm_90a' "$source" && arch=90a
  read -ra flags < <(sed -n 's|^// flags: ||p' "$source")
  nvcc -std=c++17 -O2 -I "$root" -gencode=arch=compute_$arch,code=sm_$arch "${flags[@]}" "$@" "$source" -o "$binary" ||
    return
  for run in 1 2 3; do
    if ! timeout 20 "$binary" >"$binary.$run" || ! cmp -s "$binary.1" "$binary.$run"; then
      echo "$source$suffix: run $run failed or differed, ending with: $(tail -n 2 "$binary.$run")" >&2
      return 1
    fi
  done
  cp "$binary.1" "$(dirname "$source")/h100/$(basename "$binary").txt"
}

if [[ $# -gt 1 ]]; then
  printf '%s\n' "$@" | xargs -P "$(nproc)" -n 1 "$0"
  exit
fi
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
record "$1" "" || exit
if [[ $(realpath "$1") == */apps/* ]] && ! grep -q '^// needs: sm_90' "$1"; then record "$1" .nofmad -fmad=false; fi
