# shellcheck shell=sh disable=SC2154
# Makes Python import the project from the job's folder, even where the environment has an install of another clone.
# The client puts $sortie_sitecustomize, the text of sitecustomize.py, before this.

sortie_is_python_project() (
  top=$(cd -P "$sortie_dir/work" && pwd) && cd -P . || exit
  while :; do
    for file in pyproject.toml setup.py setup.cfg src/*/__init__.py ./*/pyproject.toml; do [ ! -e "$file" ] || exit 0; done
    case $PWD in "$top"/*) cd .. ;; *) exit 1 ;; esac
  done
)

# sortie_named_scripts TEXT: the text of the shell scripts that it names.
sortie_named_scripts() {
  printf '%s\n' "$1" | grep -Eo '[[:alnum:]_./-]+[.]sh' | while IFS= read -r file; do
    [ ! -f "./$file" ] || { head -c 100000 "./$file" && echo; }
  done
}

# A command that replaces PYTHONPATH loses the module. Prints a source folder that it would then take from another install.
sortie_find_lost_source() (
  text=$(sed -n '/^sortie_exec /,$p' "$sortie_dir/command.sh" && cat "$sortie_dir/script" 2>/dev/null)
  case $text in *.sh*) text=$(printf '%s\n' "$text" && sortie_named_scripts "$text") ;; esac
  case $text in *PYTHONPATH=*) ;; *) exit ;; esac
  text=$(printf '%s\n' "$text" | grep -v '^[[:space:]]*#')
  case $text in *PYTHONPATH=*) ;; *) exit ;; esac
  case $text in *[\$\{]PYTHONPATH*) exit ;; esac
  python=$(command -v python || command -v python3) || exit
  SORTIE_LIST_REDIRECTED=yes "$python" -c '' </dev/null 2>/dev/null | sed -n 's/^redirected //p' | while IFS= read -r folder; do
    # Python finds a folder that the command starts in, or that it names.
    case $(pwd -P)/ in "$folder"/*) continue ;; esac
    printf '%s\n' "$text" | grep -Eq "(^|[^[:alnum:]_])${folder##*/}/?([^/[:alnum:]_]|[[:alnum:]_]+[.]py|\$)" || printf '%s\n' "${folder##*/}"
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
