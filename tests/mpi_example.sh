#!/bin/sh
# Three ranks give one rank's answer, also when two resume from their checkpoints and one starts again.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
alone=$("$1" -n 1 "$2" "$folder")
[ "$("$1" -n 3 "$2" "$folder")" = "$alone" ]
rm "$folder/rank-1-of-3"
[ "$("$1" -n 3 "$2" "$folder")" = "$alone" ] && [ "${alone%% *}" = 200000 ]
