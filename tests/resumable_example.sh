#!/bin/sh
# Kills the resumable example again and again; it must end as an unbroken run does.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
unbroken=$("$1" "$folder/unbroken")
[ "${unbroken%% *}" = 400000 ]

mid_job=0
for _ in 1 2 3 4 5 6; do
  cp "$folder/killed" "$folder/before" 2>/dev/null || : >"$folder/before"
  "$1" "$folder/killed" >"$folder/output" &
  # The kill follows the job's next checkpoint, however fast or busy the machine is.
  while { [ ! -e "$folder/killed" ] || cmp -s "$folder/killed" "$folder/before"; } &&
    [ ! -s "$folder/output" ] && kill -0 $! 2>/dev/null; do :; done
  kill -s KILL $! 2>/dev/null || true
  status=0
  wait $! || status=$?
  [ $status = 0 ] || [ $status = 137 ]
  if cmp -s "$folder/killed" "$folder/unbroken"; then
    break
  fi
  [ $status = 137 ]
  mid_job=$((mid_job + 1))
done
echo "$mid_job kills left an unfinished checkpoint"
[ $mid_job -gt 0 ]
[ "$("$1" "$folder/killed")" = "$unbroken" ]
