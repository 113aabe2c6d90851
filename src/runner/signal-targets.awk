# Reads /proc/*/stat, and prints as shell assignments who gets `signal` of the command whose first process is `leader`.
# `how` is stop, warn or pass. `told` lists processes that have had the signal from a script's trap.

# busybox may be built without powers.
function has(mask, bit) { while (--bit > 0) mask = int(mask / 2); return mask % 2 }

function catches(id) { return has(caught[id], number) }

# srun blocks its signals, and takes them with sigwait.
function survives(id) { return catches(id) || has(blocked[id], number) || name[id] == "srun" }

function program_of(id,  command) {
  if (id in programs) return programs[id]
  command = "readlink /proc/" id "/exe"
  command | getline programs[id]
  close(command)
  return programs[id]
}

function is_shell(id) { return program_of(id) ~ /\/((ba|da|a|z|k|tc|c)?sh[0-9.]*|busybox)$/ }

# Whether a shell's command line or script matches. bash keeps its script open as 255, and dash as 10.
function says(id, pattern) {
  return !system("cd /proc/" id " && for file in cmdline fd/255 fd/10; do [ -f $file ] && tr '\\000' ' ' <$file; done | grep -Eq '" pattern "'")
}

# Whether it takes care of its own children. A shell does if its text has both a trap for the signal and a kill.
function forwards(id) {
  if (!(id in forwarders)) {
    forwarders[id] = catches(id) && !is_spared(id) &&
      (!is_shell(id) || (says(id, "trap .* (SIG)?(" signal "|" number ")([^0-9A-Z]|$)") && says(id, "kill +([^-]|-[^0])")))
  }
  return forwarders[id]
}

# srun turns TERM into KILL. Others would send the signal on a second time, or take the image or the output with them.
function is_spared(id) { return name[id] ~ /^(srun|tee|uv|timeout|starter(-suid)?|squashfuse.*|fuse-overlayfs|fuse2fs)$/ }

# A shell starts a background command with INT and QUIT ignored. A program may catch the first, and bash ignores the second.
function is_background(id) { return has(ignored[id], 3) && (has(ignored[id], 2) || !is_shell(id)) }

function is_left_to_trap(id) {
  for (; id in members; id = parent[id]) {
    if (index(told " ", " " id " ")) return 1
    if (parent[id] in members && is_background(id) && is_shell(parent[id]) && forwards(parent[id])) return 1
  }
  return 0
}

# A copy of a program that handles the signal, which would only die of it. The program would then fail before it has saved.
# The workers of PyTorch's DataLoader catch TERM just to die, and are known by their handler for BUS. faulthandler's takes ABRT too.
function is_worker(id,  above) {
  for (above = parent[id]; above in members; above = parent[above]) {
    if (!catches(above) || is_shell(above) || program_of(above) != program_of(id)) continue
    return !catches(id) ||
      (signal == "TERM" && (name[id] == "pt_data_worker" || (has(caught[id], 7) && !has(caught[id], 6) && !has(caught[above], 7))))
  }
  return 0
}

# A warning would only kill a launcher such as torchrun, or a helper of the program that is about to save.
function must_outlive(id,  above) {
  if (how == "stop" || catches(id)) return 0
  if (id in launchers && !is_shell(id) && signal != "TERM") return 1
  for (above = parent[id]; above in members; above = parent[above])
    if (catches(above) && !is_spared(above) && (how == "pass" || !is_shell(above))) return 1
  return 0
}

# Finds the `filters`: what reads, through pipes, the output of a program that outlasts the signal. They end with their input.
function find_filters(  id, command, line, part, more, open) {
  for (id in members) command = command " /proc/" id "/fd/[012]"
  command = "ls -l" command
  while ((command | getline line) > 0) {
    if (!match(line, /\/proc\/[0-9]+\/fd\/[012] -> pipe:/)) continue
    split(substr(line, RSTART), part, /[\/ ]/)
    pipes[part[3], part[5]] = part[7]
  }
  close(command)
  for (id in members) if (survives(id) || must_outlive(id)) { open[pipes[id, 1]]; open[pipes[id, 2]] }
  for (more = 1; more--; ) for (id in members) {
    if (id in filters || catches(id) || pipes[id, 0] == "" || !(pipes[id, 0] in open)) continue
    filters[id]; open[pipes[id, 1]]; more = 1
  }
}

# Other process groups count too, unless they are the workers of a program that passes the signal on.
function find_members(  id, above, more) {
  reached[leader]
  for (more = 1; more--; ) for (id in parent) {
    above = parent[id]
    if (!(above in parent) || !(group[above] in reached) || (group[id] in reached) || (forwards(above) && !is_shell(above))) continue
    reached[group[id]]; more = 1
    if (session[id] != session[above]) launchers[above]
  }
  for (id in parent) if (group[id] in reached) { members[id]; size++ }
}

function written(id,  file, line, bytes) {
  file = "/proc/" id "/io"
  while ((getline line <file) > 0) if (sub(/^write_bytes: /, "", line)) bytes = line
  close(file)
  return bytes
}

function is_target(id) {
  # These are the signals that srun passes on to its tasks.
  if (name[id] == "srun") return name[parent[id]] != "srun" && signal ~ /^USR/
  return !is_spared(id) && !(id in filters) && !must_outlive(id)
}

match($0, /^[0-9]+ \(.*\) /) {
  split(substr($0, RLENGTH + 1), field, " ")
  if (field[1] == "Z") next
  id = $1; name[id] = substr($0, length(id) + 3, RLENGTH - length(id) - 4)
  parent[id] = field[2]; group[id] = field[3]; session[id] = field[4]; blocked[id] = field[30]; ignored[id] = field[31]; caught[id] = field[32]
}

END {
  if (NR == 0) exit 1
  for (number = split("HUP INT QUIT 4 5 6 7 8 9 USR1 11 USR2 13 14 TERM 16 17 18 19 20 21 22 URG XCPU", names, " "); number > 1; number--)
    if (names[number] == signal) break
  find_members()
  if (size > 1) find_filters()
  for (id in members) {
    bytes += written(id)
    # A worker that outlasts its program is stopped with whatever else the command leaves.
    if (is_worker(id)) { parted[group[id]]; if (!catches(id)) workers = workers " " id; continue }
    is_left = is_left_to_trap(id)
    # After a warning, a helper that has not had it could keep the job until its limit.
    if (how == "stop" || survives(id) || id in filters || (!is_left && is_target(id))) awaited = awaited " " id
    if (is_left) { parted[group[id]]; if (survives(id)) left = left " " id; continue }
    if (name[id] == "srun") steps = "yes"
    if (!is_target(id)) { parted[group[id]]; continue }
    targets[id]
    if (name[id] == "srun" || (catches(id) && (!is_shell(id) || says(id, "trap .* (SIG)?" signal)))) heard = "yes"
  }
  # A whole group goes in one call, which also reaches a process that is being forked. A mere warning must not.
  if (how == "pass") for (id in reached) parted[id]
  for (id in targets) if (group[id] in parted) words = words " " id
  for (id in reached) { all = all " -" id; if (!(id in parted)) words = words " -" id }
  printf "workers='%s' left_to_trap='%s'\n", workers, left
  printf "targets='%s' groups='%s' awaited=\"$awaited%s\" is_heard=%s has_steps=%s has_written=%s\n",
    words, all, awaited, heard, steps, (bytes >= 1048576 ? "yes" : "")
}
