# shellcheck shell=sh disable=SC2154,SC2119,SC2120,SC2016
# Tells what a job wrote. Needs $dir, and job.sh. A client sends its own copy, as a job's may be old or purged.

# What is never an output unless --outputs names it.
passed_over='.git .venv .pixi .tox node_modules .cache __pycache__ .mypy_cache .pytest_cache .ruff_cache'

# describe OPTION NAMES: one line "MODE|SIZE|MTIME|STAMP|PATH" for each file and link under the paths on stdin, which
# NULs end. OPTION is find's, and NAMES are pruned. It fails if it could not see everything.
# No path holds "//", so that ends a record here, and "//n" stands for a newline in a name.
describe() (
  if stat -c %s / >/dev/null 2>&1; then how='-c "%f|%s|%Y|%i %y %z|%n//"'; else how='-f "%Xp|%z|%m|%i %Fm %Fc|%N//"'; fi
  prune=
  for name in ${2-}; do prune="$prune -name $name -prune -o"; done
  { LC_ALL=C xargs -0 sh -c "[ \$# -eq 0 ] || find ${1-} \"\$@\" $prune \\( -type f -o -type l \\) -exec stat $how {} +" sh || echo '!//'; } |
    LC_ALL=C awk '{ line = line $0; if (!sub("//$", "", line)) { line = line "//n"; next } }
      { if (line == "!") failed = 1; else print line; line = "" }
      END { exit failed }'
)

existing() {
  for start do if [ -e "$start" ] || [ -L "$start" ]; then printf '%s\000' "$start"; fi; done
}

list_existing() { existing "$@" | describe; }

# Some FUSE disks number their files anew on each machine. The log's inode tells whether two listings share their numbers.
# shellcheck disable=SC2012
name_log_inode() { ls -i "$dir/log" 2>/dev/null | awk '{ print "log " $1; exit }'; }

# The folder before the command starts. The first line tells it from the listings of older runners, which were pruned.
list_before() (
  cd "$dir/work/$prefix" && echo whole && name_log_inode || exit
  # Where a disk keeps whole seconds, an edit in the second of a file's time would not show. So that second must pass.
  { list_existing . || echo !; } | LC_ALL=C awk -F '|' -v now="$(date +%s)" '
    $0 == "!" { failed = 1; next }
    { print }
    $3 >= now && $3 < now + 3 && $4 ~ /\.0+( [-+][0-9]+)?$/ && $3 - now >= pause { pause = $3 - now + 1 }
    END { if (pause) system("sleep " pause); exit failed }'
)

# list_changed NAMES: what differs from `before`, without the folders of these names.
list_changed() (
  cd "$dir/work/$prefix" && [ -e "$dir/before" ] || exit
  { existing . | describe '' "$1" || echo !; } | before=$dir/before here=$(name_log_inode) LC_ALL=C awk '
    function key(line) { if (is_renumbered) sub(/\|[0-9]+ /, "|", line); return line }
    BEGIN {
      while ((getline line <ENVIRON["before"]) > 0)
        if (line ~ /^log /) is_renumbered = line != ENVIRON["here"]; else unchanged[key(line)]
    }
    $0 == "!" { exit 1 }
    !(key($0) in unchanged)'
)

# As much as can be seen. The client lists again before anything is removed.
list_outputs() (
  [ ! -e "$dir/sums" ] || reveal_edits
  case $outputs in
    named) cd "$dir/work/$prefix" && list_named_outputs ;;
    changed) list_changed "$passed_over" ;;
  esac
  exit 0
)

# compare MODE INNER: sorts `describe` lines for the paths FOLDER/./PATH into the kinds below, against each job folder's
# `before` and `outputs`. INNER leads from there to the project. MODE is $outputs, or `written`. A line "!" fails it.
#   @FOLDER  starts a folder                      .LINE  one of sortie's own files
#   =LINE    as the job listed it at its end      +LINE  written, and not so listed
#   -LINE    listed, and now different or gone    ^LINE  written outside the project
compare() {
  mode=$1 inner=$2 passed_over=$passed_over LC_ALL=C awk '
    function head_of(line) { match(line, /^[^|]*\|[^|]*\|[^|]*\|[^|]*\|/); return substr(line, 1, RLENGTH) }
    function seconds(day, time, zone,  d, t, y, m) {
      split(day, d, "-"); split(time, t, ":"); y = d[1] - (d[2] + 0 < 3); m = (d[2] + 9) % 12
      y = y * 365 + int(y / 4) - int(y / 100) + int(y / 400) + int((153 * m + 2) / 5) + d[3] - 719469
      return y * 86400 + t[1] * 3600 + t[2] * 60 - int(zone / 100) * 3600 - zone % 100 * 60 + t[3]
    }
    # Times as numbers, since the node that listed and this machine may be in different time zones.
    function parse(head,  f, s, n) {
      split(head, f, "|"); n = split(f[4], s, " "); size = f[2]; inode = s[1]
      modified = n == 7 ? seconds(s[2], s[3], s[4]) : n == 5 ? seconds(s[2], s[3], 0) : s[2] + 0
      touched = n == 7 ? seconds(s[5], s[6], s[7]) : n == 5 ? seconds(s[4], s[5], 0) : s[3] + 0
    }
    # After `end`, a new ctime alone is that of a chmod or a chown.
    function is_same(old, new, end,  s, i, m, t) {
      if (old == new) return 1
      parse(old); s = size; i = inode; m = modified; t = touched; parse(new)
      return s == size && (i == inode || is_renumbered) && m == modified && (t == touched || (end && touched > end))
    }
    # A resumed job shares write-protected files with the earlier one. Each link that comes or goes changes their ctime.
    function is_protected(head) { return head ~ /^8.[0-7].\|/ }
    # Without the numbers that would change between two looks at one file.
    function stable(head,  f, s, n) {
      if (is_renumbered) sub(/\|[0-9]+ /, "|0 ", head)
      if (!is_protected(head)) return head
      split(head, f, "|"); n = split(f[4], s, " ")
      return f[1] "|" f[2] "|" f[3] "|" s[1] " " s[2] (n > 3 ? " " s[3] : "") (n > 5 ? " " s[4] : "") "|"
    }
    function load(name, into,  line, head) {
      while ((getline line <(folder "/" name)) > 0) {
        if (line == "whole") is_whole = 1
        else if (line ~ /^log /) { if ("log" in own) { parse(own["log"]); is_renumbered = line != "log " inode } }
        else { head = head_of(line); into[substr(line, length(head) + 3)] = head }
      }
      close(folder "/" name)
    }
    function time_of(name) { if (!(name in own)) return 0; parse(own[name]); return modified }
    function is_passed_over(path,  at) {
      for (at in pruned) if (index("/" path "/", "/" pruned[at] "/")) return 1
      return 0
    }
    # Where `before` cannot tell, a file came with the snapshot if it was last touched before the job was ready.
    function is_unpacked(path, head) {
      # Only the job could see that another file of the same size and time has taken the name.
      if (is_renumbered && path in before && path in listed && before[path] != listed[path]) return 0
      if (path in before) return is_same(before[path], head, path in listed ? 0 : ended)
      if (!ready || is_whole || ("before" in own && !is_passed_over(path))) return 0
      parse(head)
      return touched < ready || (touched == ready && modified < ready && ready != int(ready))
    }
    function resolved(path) { while (sub(/\/[^\/]*[^.\/]\/\.\.\//, "/", path)); return path }
    # What pip, uv and conda have installed, by their own lists, with the sizes that those give.
    function find_packages(path,  top, line, f, n) {
      top = path
      if (sub(/pyvenv\.cfg$/, "", top) || sub(/conda-meta\/history$/, "", top)) { if (top ~ /\/$/) environments[top]; return }
      if (!sub(/[^\/]*\.dist-info\/RECORD$/, "", top) && !sub(/conda-meta\/[^\/]*\.json$/, "", top)) return
      packaged[path] = ""
      while ((getline line <(folder "/" inner path)) > 0) {
        sub(/\r$/, "", line)
        if (line ~ /^ +"[^"]*",?$/) { gsub(/^ +"|",?$/, "", line); packaged[top line] = "" }
        else if (path ~ /RECORD$/ && (n = split(line, f, ",")) >= 3) {
          sub(/,[^,]*,[^,]*$/, "", line); gsub(/^"|"$/, "", line); packaged[resolved(top line)] = f[n]
        }
      }
      close(folder "/" inner path)
    }
    function can_be_remade(path, head,  top, rest, f, installed) {
      if (("/" path) ~ /\/__pycache__\/[^\/]*\.pyc$/) return 1
      if (path in packaged) { split(head, f, "|"); return packaged[path] == "" || packaged[path] == f[2] }
      for (top in environments) {
        rest = index(path, top) == 1 ? substr(path, length(top) + 1) : ""
        if (rest ~ /^(pyvenv\.cfg|conda-meta\/history|\.gitignore|\.lock|CACHEDIR\.TAG|lib64)$/) return 1
        if (rest ~ /^bin\/([Aa]ctivate[^\/]*|deactivate\.bat|pydoc\.bat|python[0-9.t]*)$/) return 1
        if (rest ~ /^lib[^\/]*\/[^\/]*\/site-packages\/_virtualenv\.(py|pth)$/) return 1
      }
      if (("/" path) ~ /\/node_modules\/(\.package-lock\.json$|\.bin\/)/) return 1
      if (!match("/" path, /.*\/node_modules\/(@[^\/]*\/)?[^\/]*\//) || !((substr(path, 1, RLENGTH - 1) "package.json") in now)) return 0
      # npm writes its list last.
      top = substr(path, 1, index(path, "node_modules/") + 12) ".package-lock.json"
      if (!(top in now)) return 0
      parse(now[top]); installed = modified; parse(head)
      return modified <= installed
    }
    # By exact names, also those of older runners: whatever else lies beside `work`, the job wrote.
    function is_ours(path) {
      if (path ~ /^(runner|launch|shell-functions|signals|claim|folder|unpack|renew|mend|gate|attempts|dependencies|(work|node|array)-folder|log|enter|job|command)\.sh$/) return 1
      if (path ~ /^(environment|python|prepared?|image|point|pool|task|sweep-task|take-over|secrets(-[0-9]+|-inherited)?)\.sh$/) return 1
      if (path ~ /^(script|image|points|arrays|unclear|said|sending|cancelled|failures|owed|waiting|trimmed|canary|sums|checkout|removed(\.new)?|now|placed|(params|job-record)\.json)$/) return 1
      if (path ~ /^(metrics(-before)?|login(-pid|-stopped)?|(started|exit|ready|before|outputs)\.new|(before|outputs|keeping)\.failed)$/) return 1
      if (path ~ /^(unheard|fruitless|given-up|graced|concluded|requeued|input|bin\/scontrol)$/) return 1
      if (path ~ /^(claim|gate|(failed|oom|resubmitted)-[0-9]+)(\.([0-9_]+|open|expired|withdrawn|taken-back)\.[0-9]+)?$/) return 1
      if (path ~ /^after-[0-9]+(\.[a-z0-9-]+\.[0-9]+)?$/) return 1
      if (path ~ /^entry-[0-9.]+(\/|guard$)/) return 1
      if (path ~ /^(unpack(er|ed)(\.[0-9]+\.[0-9]+)?|over\/[0-9]+)$/ || path ~ /^(unpack|inherit)ing\//) return 1
      if (path ~ /^(rendezvous|supervise|lines|frameworks)\.sh$|^guard\/srun(\.[0-9.]+)?$|^frameworks\/(__pycache__\/)?(sitecustomize|sortie_[a-z]+)\.[^\/]*$/) return 1
      if (path ~ /^(scheduler-[0-9_]+\.log|(point|prepared|take-over)\.[0-9]+|done\/[0-9]+|packs\/(order|[0-9a-f]+\.(tar|tgz|del)))$/) return 1
      if (path ~ /^((start|queue)\.sh|machine|turn)$/) return 1
      return path ~ /^python\/(sitecustomize\.pyc?|[0-9]+\.[0-9]+|__pycache__\/sitecustomize\.[^\/]*\.pyc)$/
    }
    function from_project(line,  up) { up = substr(inner, 6); gsub(/[^\/]+/, "..", up); return up substr(line, length(head_of(line)) + 6) }
    function finish(  at, path, head, line, f) {
      if (folder == "") return
      is_whole = is_renumbered = 0; ended = time_of("exit"); ready = time_of("ready")
      if ("before" in own) load("before", before)
      if (ended && "outputs" in own) load("outputs", listed)
      # A `ready` that was touched later, to ward off a purge, proves nothing.
      if ("launched" in own && ready > time_of("launched")) ready = 0
      if (ended && (getline line <(folder "/exit")) > 0 && split(line, f, " ") >= 4 && ready >= f[4] + 2) ready = 0
      close(folder "/exit")
      if (mode == "written") for (at = 0; at < count; at++) find_packages(paths[at])
      for (at = 0; at < count; at++) {
        path = paths[at]; head = now[path]
        if (mode == "written" && (is_unpacked(path, head) || can_be_remade(path, head))) continue
        if (path in listed && is_same(listed[path], head, is_protected(head))) { print "=" stable(listed[path]) "./" path; delete listed[path] }
        else if (mode != "changed" || path in listed || !is_unpacked(path, head)) print "+" stable(head) "./" path
      }
      if (mode != "written") for (path in listed) print "-" stable(listed[path]) "./" path
      # A uv workspace keeps its environment around the project, and a prolog may have supplied files there.
      for (at = 0; at < outside; at++) find_packages(from_project(around[at]))
      for (at = 0; at < outside; at++) {
        head = head_of(around[at]); path = from_project(around[at])
        if ((path in before && is_same(before[path], head, ended)) || can_be_remade(path, head)) continue
        parse(head)
        if (touched >= ready) print "^" stable(around[at])
      }
      count = outside = 0; split("", now); split("", own); split("", before); split("", listed); split("", packaged); split("", environments)
    }
    BEGIN { mode = ENVIRON["mode"]; inner = ENVIRON["inner"]; count = outside = 0; split(ENVIRON["passed_over"], pruned, " ") }
    $0 == "!" { failed = 1; next }
    {
      head = head_of($0); path = substr($0, length(head) + 1); at = index(path, "/./")
      if (substr(path, 1, at - 1) != folder) { finish(); folder = substr(path, 1, at - 1); print "@" folder }
      path = substr(path, at + 3)
      if (index(path, inner) == 1) {
        path = substr(path, length(inner) + 1)
        if (!(path in now)) paths[count++] = path
        now[path] = head
      } else if (path ~ /^(started|before|ready|launched|ended|outputs|exit|log)$/) { own[path] = head; print "." head path }
      else if (is_ours(path)) next
      # Under --sync git the rest of the repository lies around the project.
      else if (path ~ /^work\//) around[outside++] = head path
      else if (head !~ /^[aA]/) print "^" head path
    }
    END { finish(); exit failed }'
}

# survey_written: `compare` for all that the jobs wrote whose folders' names are on stdin, one to a line.
# Only bytecode and an environment's own packages are left out. With $node_folder, a `work` that is a link is the job's own.
survey_written() {
  {
    while read -r name; do
      printf '%s/.\000' "$name"
      # What it wrote in its copy of an earlier job's folder.
      for copy in "$name"/./from-*; do
        [ ! -L "$copy" ] || [ ! -d "$copy" ] || [ ! -e "$name/ready" ] || find -H "$copy" -type f -newer "$name/ready" ! -name '*.pyc' -print0
      done
      [ -n "$node_folder" ] && [ -L "$name/work" ] || continue
      # find complains of a folder that is on another machine's disk.
      if [ -d "$name/work" ]; then printf '%s/./work\000' "$name"; else printf '%s/.\000' "$(readlink "$name/work")"; fi
    done | describe -H || echo !
  } | compare written "work/${prefix:+${prefix%/}/}"
}

# `describe` lines for all that the job wrote. It fails if that list is not complete.
list_written() (
  cd "${dir%/*}" || exit
  { echo "${dir##*/}" | survey_written || echo !; } |
    LC_ALL=C awk '$0 == "!" { exit 1 } /^[=+^]/ { print substr($0, 2) }'
)
