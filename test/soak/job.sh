#!/bin/sh
# job.sh NUMBER TASK CODE LINES BYTES FAILURES EXTRAS LINGER: the command of every submission, on each of its nodes.
# It tells $WITNESS, on a disk that is never filled, what it did. The audit holds sortie to that.
run=$1.$2.$SORTIE_ATTEMPT.$NODE_RANK
# The first FAILURES attempts fail. In the others, only the last node of a task other than 1 may.
code=$((SORTIE_ATTEMPT <= $6 ? 7 : $2 == 1 || NODE_RANK < NNODES - 1 ? 0 : $3))
echo "start $run $SORTIE_JOB_ID $SORTIE_CLUSTER" >>"$WITNESS"

# write NAME BYTES. On a full disk the file is cut short, and must then be kept as it is.
write() {
  mkdir -p "$(dirname "$1")"
  head -c "$2" /dev/urandom >"$1-$run"
  sum=$(sha256sum "$1-$run") && size=$(wc -c <"$1-$run") && echo "file $run $((size)) $sum" >>"$WITNESS"
} 2>/dev/null

[ "$7" = none ] || { write checkpoints/last 20000; write .cache/features 3000; }
# Each line has its number twice, so that the halves of two lines cannot pass for one.
for third in 0 1 2; do
  awk -v run="$run" -v from=$((third * $4 / 3 + 1)) -v to=$(((third + 1) * $4 / 3)) \
    'BEGIN { for (n = from; n <= to; n++) print "<" run " " n " " n ">" }'
  sleep 0.3
done
write out/model "$5"
write result 10
sleep "$8"
echo "end $run $code" >>"$WITNESS"
exit "$code"
