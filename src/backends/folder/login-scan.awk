# Reads the trace of a login, and prints "KIND PATH" for each path that may bear on it: a file that the shell `read`,
# a `folder` in which it may look for more such files, or a path that was merely `named`.

function note(kind, path) {
  sub(/^(~|\$HOME|\$\{HOME\})/, home, path)
  if (path !~ /^\/./ || path ~ /^\/(dev|proc|sys)\/|history|sortie-login/ || seen[kind, path]++ || ++count > 5000) return
  print kind, path
  if (kind == "read" && index(path, home "/") == 1) own[++files] = path
  if (kind != "folder" && (kind == "read" || path ~ /\*/) && sub(/\/[^\/]*$/, "", path) && path != home && path != "/tmp") note("folder", path)
}

function note_words(line,  words, at) {
  # What a profile writes to does not change the next login.
  gsub(/"|>+ *[^ ]*/, "", line)
  for (at = split(line, words, /[ \t:;=()<'`|&]+/); at > 0; at--) note("named", words[at])
}

BEGIN {
  home = ENVIRON["HOME"]
  at = split(".profile .bash_profile .bash_login .bashrc .zshenv .zprofile .zshrc .zlogin .cshrc .tcshrc .login .config/fish/config.fish", names)
  for (; at > 0; at--) note("read", home "/" names[at])
  at = split("/etc/profile /etc/bash.bashrc /etc/bashrc /etc/csh.cshrc /etc/csh.login /etc/profile.d/* /etc/zsh/* ~/.config/fish/conf.d/*" \
    " ~/.condarc ~/.modulerc ~/.lmod.d/default ~/.config/lmod/default ~/.module/default", names)
  for (; at > 0; at--) note("named", names[at])
}

match($0, /(^|[+>] )(\.|source) /) {
  path = substr($0, RSTART + RLENGTH)
  gsub(/'/, "", path)
  if (path !~ /^[\/~]/) path = home "/" path
  note("read", path)
  if (sub(/ .*/, "", path)) note("read", path)
}

# zsh starts each line with the file that it is in.
/\// { note_words($0) }

# No trace shows a redirection, as in `read token <~/.token`.
END {
  for (at = 1; at <= files; at++) while ((getline line <own[at]) > 0) if (line ~ /</) note_words(line)
}
