#!/bin/sh
# job.sh NUMBER TASK CODE LINES BYTES: the command of every submission.
# It tells $WITNESS, on a disk that is never filled, what it did. The audit holds sortie to that.
run=$1.$2 code=$(($2 == 1 ? 0 : $3))
echo "start $run $SORTIE_JOB_ID $SORTIE_CLUSTER" >>"$WITNESS"
# Each line has its number twice, so that the halves of two lines cannot pass for one.
for third in 0 1 2; do
  awk -v run="$run" -v from=$((third * $4 / 3 + 1)) -v to=$(((third + 1) * $4 / 3)) \
    'BEGIN { for (n = from; n <= to; n++) print "<" run " " n " " n ">" }'
  sleep 0.3
done
{
  mkdir -p out
  head -c "$5" /dev/urandom >out/model.bin
  echo "$run" >result.txt
} 2>/dev/null
# On a full disk these are cut short, and must then come home as they are.
echo "end $run $code $(sha256sum out/model.bin result.txt 2>/dev/null | tr -s ' \n' '  ')" >>"$WITNESS"
exit "$code"
