# shellcheck shell=sh disable=SC2154
# Sends job $id's log from byte $offset, and a report whenever its state changes. It goes on while $follow is set.

need_root
dir=$root/jobs/$id
opened='' reported=nothing ticks=0
[ -d "$dir" ] || mark nofolder
while :; do
  set -- "$dir"/*
  started='' ended=''
  [ ! -e "$dir/waiting" ] || started=waiting
  { read -r started <"$dir/started"; read -r ended <"$dir/exit"; } 2>/dev/null
  # This is also the heartbeat, and the write that fails once the client has gone.
  mark log || exit
  if [ -z "$opened" ] && [ -r "$dir/log" ]; then
    exec 4<"$dir/log"
    opened=yes
    [ "$offset" -eq 0 ] || dd bs=1 skip="$offset" count=0 <&4 2>/dev/null
  fi
  # Opening the file afresh makes NFS look at its length again.
  if [ -n "$opened" ]; then { true <"$dir/log"; } 2>/dev/null; cat <&4 || exit; fi
  if [ "$started/$ended" != "$reported" ] || { [ -n "$ended" ] && [ $((ticks % 5)) -eq 0 ]; }; then
    reported=$started/$ended
    mark now "$(date +%s)"
    report_job "$root" "$id"
    mark reported
  fi
  [ -n "$follow" ] || break
  ticks=$((ticks + 1))
  # Briskly at first, for the sake of short jobs.
  if [ "$ticks" -lt 60 ]; then sleep 0.05; else sleep 0.2; fi 2>/dev/null || sleep 1
done
