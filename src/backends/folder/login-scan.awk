# Reads the trace of a login and the user's own start-up files, and prints "KIND PATH" for each path that may bear on it:
# a file that the shell `read`, a `folder` in which it may look for more such files, or a path that was merely `named`.

function expand(text,  done, name) {
  while (match(text, /\$\{?[A-Za-z_][A-Za-z0-9_]*\}?/)) {
    name = substr(text, RSTART, RLENGTH)
    done = done substr(text, 1, RSTART - 1)
    text = substr(text, RSTART + RLENGTH)
    gsub(/[${}]/, "", name)
    done = done (name in assigned ? assigned[name] : name in ENVIRON ? ENVIRON[name] : "$" name)
  }
  return done text
}

function note(kind, path) {
  sub(/^~/, home, path)
  if (path !~ /^\/./ || path ~ /^\/(dev|proc|sys)\/|history|sortie-login|[$\n]/ || seen[kind, path]++ || ++count > 5000) return
  # Such a pattern is one of `case`, or would walk a whole tree.
  if (path ~ /[*?[].*\/|^\/[^\/]*[*?[]/) return
  print kind, path
  if (kind == "read" && index(path, home "/") == 1 && path !~ /\*/) own[++files] = path
  if (kind != "folder" && (kind == "read" || path ~ /\*/) && sub(/\/[^\/]*$/, "", path) && path != home && path != "/tmp") note("folder", path)
}

# A login starts in the home.
function from_home(path) { return path ~ /^[\/~]/ ? path : home "/" path }

function scan(line,  path, words, at) {
  gsub(/"/, "", line)
  if (match(line, /(^|[+> \t;])(\.|source) +/)) {
    path = substr(line, RSTART + RLENGTH)
    gsub(/'/, "", path)
    note("read", from_home(path))
    if (sub(/[ \t;].*/, "", path)) note("read", from_home(path))
  }
  # What a profile writes to does not change the next login.
  gsub(/>+ *[^ ]*/, "", line)
  gsub(/< */, " cat ", line)
  for (at = split(line, words, /[ \t:;=()'`|&]+/); at > 0; at--)
    note("named", words[at] ~ /^\.[A-Za-z\/]/ || words[at - 1] == "cat" ? from_home(words[at]) : words[at])
}

# The text shows what no trace does: redirections, and all of a shell that cannot be traced.
function scan_file(file,  command, line, name, value) {
  # It may be a folder, at which mawk would abort, or a named pipe.
  gsub(/'/, "'\"'\"'", file)
  command = "[ -f '" file "' ] && cat '" file "'"
  while ((command | getline line) > 0) {
    if (line ~ /^[ \t]*#/) continue
    line = expand(line)
    scan(line)
    if (!match(line, /[A-Za-z_][A-Za-z0-9_]* *= *["']?[\/~][^ \t;"':]*/)) continue
    name = value = substr(line, RSTART, RLENGTH)
    sub(/ *=.*/, "", name)
    sub(/^[^=]*= *["']?/, "", value)
    if (name != "HOME") assigned[name] = value
  }
  close(command)
}

BEGIN {
  home = ENVIRON["HOME"]
  at = split(".profile .bash_profile .bash_login .bashrc .zshenv .zprofile .zshrc .zlogin .cshrc .tcshrc .login .config/fish/config.fish", names)
  for (name = 1; name <= at; name++) note("read", home "/" names[name])
  at = split("/etc/profile /etc/bash.bashrc /etc/bashrc /etc/csh.cshrc /etc/csh.login /etc/csh/*.d/* /etc/profile.d/* /etc/zsh/* ~/.config/fish/conf.d/*" \
    " ~/.condarc ~/.modulerc ~/.lmod.d/default ~/.config/lmod/default ~/.module/default", names)
  for (; at > 0; at--) note("named", names[at])
}

# zsh names each file that it reads.
sub(/:[0-9]+> <sourcetrace>$/, "") && sub(/^\++/, "") { note("read", from_home($0)); next }

/[\/.]|cat / { scan($0) }

END { for (at = 1; at <= files; at++) scan_file(own[at]) }
