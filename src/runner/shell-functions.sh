# shellcheck shell=bash disable=SC1091,SC1090,SC2317,SC2329
# Gives bash the login's exported functions, and `module` and `conda` even where the user's own shell is another.

eval "${SORTIE_FUNCTIONS-}" 2>/dev/null
unset SORTIE_FUNCTIONS
if [ -r "${MODULESHOME-}/init/bash" ] && ! declare -F module >/dev/null; then
  module() { unset -f module && . "$MODULESHOME/init/bash" && module "$@"; }
  ml() { unset -f ml && . "$MODULESHOME/init/bash" && ml "$@"; }
  export -f module ml
fi
if [ -x "${CONDA_EXE-}" ] && ! declare -F conda >/dev/null; then
  conda() { unset -f conda && . "${CONDA_EXE%/*/*}/etc/profile.d/conda.sh" && conda "$@"; }
  export -f conda
fi
if [ -x "${MAMBA_EXE-}" ] && ! declare -F "${MAMBA_EXE##*/}" >/dev/null; then
  case ${MAMBA_EXE##*/} in mamba | micromamba)
    eval "${MAMBA_EXE##*/}"'() { unset -f "$FUNCNAME" && eval "$("$MAMBA_EXE" shell hook --shell bash)" && "$FUNCNAME" "$@"; }'
    export -f "${MAMBA_EXE##*/}"
    ;;
  esac
fi
