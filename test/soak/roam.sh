#!/bin/sh
# roam.sh NUMBER count TOTAL, or roam.sh NUMBER point INDEX: the command of a job that is on several clusters.
# It tells $WITNESS.roaming what it does, by the clock that all of the testbed shares.
number=$1 task=0
[ "$2" != point ] || task=$3
note() {
  read -r now _ </proc/uptime
  echo "$now $number $task $SORTIE_ATTEMPT $SORTIE_JOB_ID $SORTIE_CLUSTER $1 $2" >>"$WITNESS.roaming"
}
finish() { note end "$1" && exit "$1"; }

if [ "$2" = point ]; then
  note begin 0
  sleep 1
  echo "$SORTIE_CLUSTER" >where || finish 9
  finish 0
fi

# A counter makes three steps in each attempt, and then waits to be stopped. Its checkpoint is large enough to be cut.
# A warning may also reach the programs that load and save, so it is ignored until then.
trap '' USR1 TERM
count=$(cat checkpoint/count 2>/dev/null) || count=0
[ "$count" -eq 0 ] || (cd checkpoint && sha256sum -c "sum-$count" >/dev/null 2>&1) || count=-1
note begin "$count"
[ "$count" -ge 0 ] || finish 8
for _ in 1 2 3; do
  [ "$count" -lt "$3" ] || break
  next=$((count + 1))
  (mkdir -p checkpoint && cd checkpoint && head -c 300000 /dev/urandom >"weights-$next" &&
    sha256sum "weights-$next" >"sum-$next" && echo "$next" >new && mv new count && rm -f "weights-$count" "sum-$count") || finish 9
  count=$next
  echo "<step $count $count>"
  note step "$count"
done
trap 'stop=yes' USR1 TERM
while [ -z "${stop-}" ] && [ "$count" -lt "$3" ]; do
  sleep 0.3
  note alive "$count"
done 2>/dev/null
finish 0
