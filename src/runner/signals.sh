# shellcheck shell=sh disable=SC2154,SC2034,SC2086,SC2016
# Gets a signal to each process of the command, $child, exactly once, and waits for those that got it.

awaited='' groups='' is_heard='' has_steps='' has_written='' witness=''

# find_targets HOW SIGNAL: prints the assignments for `deliver`. HOW is `stop`, `warn` or `pass`.
find_targets() {
  cat /proc/[0-9]*/stat 2>/dev/null | LC_ALL=C awk -v leader="$child" -v how="$1" -v signal="$2" '
    # busybox may be built without powers.
    function has(mask, number) { while (--number > 0) mask = int(mask / 2); return mask % 2 }
    function catches(id) { return has(caught[id], number) }
    function is_shell(id,  command, program) {
      if (id in shells) return shells[id]
      command = "readlink /proc/" id "/exe"
      command | getline program
      close(command)
      return shells[id] = program ~ /\/((ba|da|a|z|k|tc|c)?sh[0-9.]*|busybox)$/
    }
    function says(id, pattern) {
      return !system("for file in cmdline fd/255 fd/10; do [ -f /proc/" id "/$file ] && tr \"\\000\" \" \" </proc/" id "/$file; done | grep -Eq \"" pattern "\"")
    }
    # Whether it takes care of its own children. A shell does if its text has both a trap for the signal and a kill.
    function forwards(id) {
      if (!(id in forwarders)) {
        forwarders[id] = catches(id) && !is_spared(id) && (!is_shell(id) ||
          (says(id, "trap .* (SIG)?(" signal "|" number ")([^0-9A-Z]|\\$)") && says(id, "kill +([^-]|-[^0])")))
      }
      return forwarders[id]
    }
    # srun turns TERM into KILL. Others would send the signal on a second time, or take the image or the output with them.
    function is_spared(id) { return name[id] ~ /^(srun|uv|timeout|starter(-suid)?|squashfuse.*|fuse-overlayfs|fuse2fs|tee)$/ }
    # A shell starts a background command with INT and QUIT ignored. A program may catch the first, and bash ignores the second.
    function is_background(id) { return has(ignored[id], 3) && (has(ignored[id], 2) || !is_shell(id)) }
    function is_left_to_trap(id) {
      for (; (parent[id] in parent) && (group[parent[id]] in reached); id = parent[id])
        if (is_background(id) && is_shell(parent[id]) && forwards(parent[id])) return 1
      return 0
    }
    # A warning would only kill a launcher such as torchrun, or a helper of the program that is about to save.
    function must_outlive(id,  above) {
      if (how == "stop" || catches(id)) return 0
      if (id in launchers && !is_shell(id) && signal != "TERM") return 1
      for (above = parent[id]; group[above] in reached; above = parent[above])
        if (catches(above) && !is_spared(above) && (how == "pass" || !is_shell(above))) return 1
      return 0
    }
    function written(id,  file, line, bytes) {
      file = "/proc/" id "/io"
      while ((getline line <file) > 0) if (sub(/^write_bytes: /, "", line)) bytes = line
      close(file)
      return bytes
    }
    match($0, /^[0-9]+ \(.*\) /) {
      split(substr($0, RLENGTH + 1), field, " ")
      if (field[1] == "Z") next
      id = $1; name[id] = substr($0, length(id) + 3, RLENGTH - length(id) - 4)
      parent[id] = field[2]; group[id] = field[3]; session[id] = field[4]; ignored[id] = field[31]; caught[id] = field[32]
    }
    END {
      if (NR == 0) exit 1
      for (number = split("HUP INT QUIT 4 5 6 7 8 9 USR1 11 USR2 13 14 TERM 16 17 18 19 20 21 22 URG XCPU", names, " "); number > 1; number--)
        if (names[number] == signal) break
      reached[leader]
      # Other process groups count too, unless they are the workers of a program that passes the signal on.
      for (more = 1; more--; ) for (id in parent) {
        above = parent[id]
        if (!(above in parent) || !(group[above] in reached) || (group[id] in reached) || (forwards(above) && !is_shell(above))) continue
        reached[group[id]]; more = 1
        if (session[id] != session[above]) launchers[above]
      }
      for (id in group) {
        if (!(group[id] in reached)) continue
        bytes += written(id)
        awaited = awaited " " id
        if (is_left_to_trap(id)) { split_groups[group[id]]; continue }
        if (name[id] == "srun") steps = "yes"
        # These are the signals that srun passes on to its tasks.
        if (name[id] == "srun" && name[parent[id]] != "srun" && signal ~ /^USR/) targets[id] = group[id]
        else if (is_spared(id) || must_outlive(id)) split_groups[group[id]]
        else targets[id] = group[id]
        if ((id in targets) && (name[id] == "srun" || (catches(id) && (!is_shell(id) || says(id, "trap .* (SIG)?" signal))))) heard = "yes"
      }
      # A whole group goes in one call, which also reaches a process that is being forked.
      for (id in targets) if (targets[id] in split_groups) words = words " " id
      for (id in reached) { all = all " -" id; if (!(id in split_groups)) words = words " -" id }
      printf "targets=\"%s\" groups=\"%s\" awaited=\"$awaited%s\" is_heard=%s has_steps=%s has_written=%s\n",
        words, all, awaited, heard, steps, (bytes >= 1048576 ? "yes" : "")
    }'
} 2>/dev/null

# aim HOW SIGNAL: sets $targets. Without /proc, that is the command's process group.
aim() {
  targets=-$child groups=-$child is_heard=unknown
  [ "$1" != pass ] || awaited=
  if found=$(trap '' TERM INT HUP USR1 USR2 && find_targets "$@"); then eval "$found"; else awaited=-$child; fi
}

# deliver HOW SIGNAL
deliver() {
  aim "$@"
  for target in $targets; do
    # A command that has only just been started has no group yet.
    kill "-$2" "$target" || [ "$target" != "-$child" ] || [ "$1" != stop ] || kill -TERM "$child"
  done
} 2>/dev/null

kill_command() { for target in ${groups:-${child:+-$child}}; do kill -KILL "$target"; done; } 2>/dev/null

# wait_for PID: sets $code. A trap ends `wait` early, so it may take several.
wait_for() {
  while
    trapped=
    wait "$1"
    code=$?
    [ -n "$trapped" ] && kill -0 "$1"
  do :; done
  # The process and the signal may have come at once: `wait` then gave the signal's status.
  if [ -n "$trapped" ]; then
    wait "$1"
    again=$?
    [ "$again" -eq 127 ] || code=$again
  fi
} 2>/dev/null

is_alive() {
  kill -0 "$1" || return
  [ -e "/proc/$1/stat" ] || return 0
  read -r state <"/proc/$1/stat" && case ${state##*) } in Z*) return 1 ;; esac
} 2>/dev/null

# A signal ends a shell at once, while the program that it started may still be saving its work.
await_signalled() {
  for process in $awaited; do
    while is_alive "$process"; do sleep 0.1 2>/dev/null || [ $? -gt 128 ] || sleep 1; done
  done
}

# Some Slurm sites signal every process themselves, and most only a step's first. The witness dies at the former.
start_witness() {
  command -v setsid >/dev/null || return 0
  setsid sleep 2000000000 </dev/null >/dev/null 2>&1 7>&- 8>&- 9>&- &
  witness=$!
}

# relay HOW SIGNAL: delivers a signal from outside, unless all have had it.
relay() {
  [ -z "$witness" ] || sleep 0.1 2>/dev/null
  if [ -n "$witness" ] && ! is_alive "$witness"; then aim "$@" && start_witness; else deliver "$@"; fi
}

# note_unheard SIGNAL: once the command has ended after a warning, and before any other signal.
note_unheard() {
  [ -z "$is_heard" ] && [ "$code" -ne 0 ] || return 0
  # This tells the runner that the command had not saved by itself either.
  [ -n "$has_written" ] || true >"$dir/unheard"
  echo "sortie: the warning before the time limit killed the command, which has no handler for $1 to save its work."
}
