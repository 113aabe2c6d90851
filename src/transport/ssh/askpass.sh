#!/bin/sh
# Is asked by an ssh that BatchMode did not reach. With no answer that would send an empty password, so this ends it.
[ "$SSH_ASKPASS_PROMPT" != none ] || exit 0
echo 'Permission denied, as ssh has a question and no terminal.' >>"$SORTIE_SSH_LOG"
kill -KILL "$PPID"
