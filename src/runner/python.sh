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

if sortie_is_python_project; then
  if [ ! -s "$sortie_dir/python/sitecustomize.py" ]; then
    # Several nodes may write it at once.
    sortie_draft=$sortie_dir/python/$sortie_rank.$$
    mkdir -p "$sortie_dir/python" && printf %s "$sortie_sitecustomize" >"$sortie_draft" &&
      mv -f "$sortie_draft" "$sortie_dir/python/sitecustomize.py" || sortie_fail "cannot write to $sortie_dir"
  fi
  export PYTHONPATH="$sortie_dir/python${SORTIE_PYTHON_PATH:+:$SORTIE_PYTHON_PATH}${PYTHONPATH:+:$PYTHONPATH}"
fi
