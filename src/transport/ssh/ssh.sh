#!/bin/sh
# Stands first on the PATH while a connection opens through a proxy. ssh hands none of its -o options on to a jump host's
# ssh, and under ControlPersist discards what that says. $SORTIE_SSH_LOG is set if nobody may be asked anything.
real=$(PATH=$SORTIE_SSH_PATH && command -v ssh)

# Whether a program such as sshpass answers for this ssh, or one that the ProxyCommand names.
is_answered() { [ "$SSH_ASKPASS" != "${0%/*}/askpass" ] || (true </dev/tty) 2>/dev/null; }

if [ -n "$SORTIE_SSH_LOG" ]; then
  # Drops -q, which would hide a refusal. Options may also follow the host, until the command.
  is_value='' operands=0
  for word do
    shift
    if [ -n "$is_value" ]; then
      is_value=
    elif [ "${word#-}" = "$word" ]; then
      operands=$((operands + 1))
    elif [ "$operands" -lt 2 ]; then
      flags=${word%%[BbcDEeFIiJLlmOoPpQRSWw]*}
      option=${word#"$flags"}
      [ ${#option} -ne 1 ] || is_value=yes
      word=$(printf %s "$flags" | tr -d q)$option
      [ "$word" != - ] || continue
    fi
    set -- "$@" "$word"
  done
  set -- -E "$SORTIE_SSH_LOG" -o LogLevel=ERROR "$@"
  is_answered || set -- -o BatchMode=yes "$@"
elif (true >/dev/tty) 2>/dev/null; then
  # A second factor's instructions go to stderr.
  exec 2>/dev/tty
fi

# ssh runs a jump host's ssh by its own name, which must lead here again. A site's wrapper could find this one and loop.
if command -v bash >/dev/null && [ "$(head -c 2 "$real")" != '#!' ]; then
  # shellcheck disable=SC2016
  set -- bash --norc -pc 'exec -a ssh "$0" "$@"' "$real" "$@"
else
  PATH=$SORTIE_SSH_PATH
  set -- "$real" "$@"
fi

# A jump host's ssh stays in the terminal's process group, where Ctrl-C must not end it.
trap '' INT HUP
# At a prompt ssh catches even an ignored signal, and then sends an empty password.
if env --block-signal=INT true 2>/dev/null; then set -- env --block-signal=INT,HUP "$@"; fi
exec "$@"
