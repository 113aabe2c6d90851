# shellcheck shell=sh disable=SC2154,SC2016
# Makes Python import the project from the job's folder, even where the environment has an install of another clone.
# The client puts $sortie_sitecustomize, the text of sitecustomize.py, before this.

sortie_is_python_project() (
  top=$(cd -P "$sortie_dir/work" && pwd) && cd -P . || exit
  while :; do
    for file in pyproject.toml setup.py setup.cfg src/*/__init__.py ./*/pyproject.toml; do [ ! -e "$file" ] || exit 0; done
    case $PWD in "$top"/*) cd .. ;; *) exit 1 ;; esac
  done
)

# sortie_named_scripts TEXT: the text of the shell scripts that it names. It may name one from another folder.
sortie_named_scripts() {
  printf '%s\n' "$1" | sed -E 's/(^|[;&|])[[:space:]]*echo [^;&|]*//g' | grep -Eo '[[:alnum:]_./-]+[.]sh' | sort -u | while IFS= read -r name; do
    for file in "./$name" ./*/"$name" ./*/*/"$name"; do
      [ ! -f "$file" ] || { head -c 100000 "$file" | grep -v '^[[:space:]]*#' && echo && break; }
    done
  done
}

# sortie_list_pythons TEXT: those of the virtual environments that it activates, or else the one on the PATH.
sortie_list_pythons() {
  # These characters can name variables, but run nothing.
  printf '%s\n' "$1" | tr -d '"' | grep -Eo '[[:alnum:]_./~${}-]+/bin/activate' | sort -u | while IFS= read -r file; do
    (set -u && eval "python=${file%activate}python" && [ -x "$python" ] && printf '%s\n' "$python") 2>/dev/null
  done | grep . || command -v python || command -v python3
}

# A command that replaces PYTHONPATH loses the module. Prints a source folder that it would then take from another install.
sortie_find_lost_source() (
  start=$(sed -n '/^sortie_exec /,$p' "$sortie_dir/command.sh" && cat "$sortie_dir/script" 2>/dev/null)
  case $start in *.sh* | *PYTHONPATH=*) ;; *) exit ;; esac
  start=$(printf '%s\n' "$start" | grep -v '^[[:space:]]*#')
  text=$start
  for _ in 1 2 3; do text=$(printf '%s\n' "$start" && sortie_named_scripts "$text"); done
  assigned=$(printf '%s\n' "$text" | grep -Eo '[[:alnum:]_]+=([^[:space:];"]|[$][(][^)]*[)]|"[^"]*")*')
  printf '%s\n' "$assigned" | grep -q '^PYTHONPATH=' || exit
  # Joined to other folders anywhere, it is taken to be added to.
  ! printf '%s\n' "$text" | tr -d '"{}' | grep -Eq '[:=][$]PYTHONPATH|[$]PYTHONPATH:' || exit
  # Python finds a folder that is put in a variable, or that the command enters or runs a file from.
  found=$(printf '%s\n' "$assigned" && printf '%s\n' "$text" | grep -Eo '(cd|pushd) [^;&|]*|[^[:space:]]*[.]py')
  sortie_list_pythons "$text" | while IFS= read -r python; do
    SORTIE_LIST_REDIRECTED=yes "$python" -c '' </dev/null 2>/dev/null
  done | sed -n 's/^redirected //p' | while IFS= read -r folder; do
    case $(pwd -P)/ in "$folder"/*) continue ;; esac
    printf '%s\n' "$found" | grep -Eq "(^|[^[:alnum:]_])${folder##*/}/?([^/[:alnum:]_]|[[:alnum:]_]+[.]py|\$)" || printf '%s\n' "${folder##*/}"
  done | head -n 1
)

if sortie_is_python_project; then
  if [ ! -s "$sortie_dir/python/sitecustomize.py" ]; then
    # Several nodes may write it at once.
    sortie_draft=$sortie_dir/python/$sortie_rank.$$
    mkdir -p "$sortie_dir/python" && printf %s "$sortie_sitecustomize" >"$sortie_draft" &&
      mv -f "$sortie_draft" "$sortie_dir/python/sitecustomize.py" || sortie_fail "cannot write to $sortie_dir"
  fi
  export PYTHONPATH="$sortie_dir/python${SORTIE_PYTHON_PATH:+:$SORTIE_PYTHON_PATH}${PYTHONPATH:+:$PYTHONPATH}"
  sortie_lost=$(sortie_find_lost_source || true)
  [ -z "$sortie_lost" ] || sortie_fail "the command replaces PYTHONPATH, so Python would import another install of the project \
in place of the job's $sortie_lost/. Add to it, as in PYTHONPATH=.:\$PYTHONPATH"
fi
