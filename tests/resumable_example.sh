#!/bin/sh
# Kills the resumable example again and again; it must end as an unbroken run does.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
unbroken=$("$1" "$folder/unbroken")
for delay in 0.01 0.02 0.03 0.05 0.04 0.06; do
  timeout -s KILL "$delay" "$1" "$folder/killed" || true
done
[ "$("$1" "$folder/killed")" = "$unbroken" ] && [ "${unbroken%% *}" = 400000 ]
