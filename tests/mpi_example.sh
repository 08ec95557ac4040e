#!/bin/sh
# Three ranks give one rank's answer, also when two resume from their checkpoints and one starts again.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
alone=$("$1" -n 1 "$2" "$folder")
[ "$("$1" -n 3 "$2" "$folder")" = "$alone" ]
rm "$folder/rank-1-of-3"
[ "$("$1" -n 3 "$2" "$folder")" = "$alone" ]
[ "${alone%% *}" = 200000 ]

# A job that cannot save fails, and says why.
if "$1" -n 2 "$2" "$folder/missing" 2>"$folder/errors"; then
  exit 1
fi
grep 'missing.*No such file or directory' "$folder/errors"
