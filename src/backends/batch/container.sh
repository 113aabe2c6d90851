# shellcheck shell=sh disable=SC2154
# What starting the job's container needs. The lines that the client adds name the job's own folders.

container_program() {
  command -v apptainer || command -v singularity || echo apptainer
}

# bind SOURCE [:TARGET[:OPTIONS]]
bind() { printf '%s,' "$1${2:-:$1}"; }

bind_if_there() {
  case $1 in
    *[,:]*) ;;
    /?*) [ ! -e "$1" ] || bind "$1" ;;
  esac
}

# The root holds the job, its environment and its stored secrets. Under sync "none", work is a link out of it.
container_binds() {
  job_binds 2>/dev/null
  [ ! -L "$dir/work" ] || bind_if_there "$(readlink "$dir/work")"
  printf '%s:%s' "${dir%/jobs/*}" "${dir%/jobs/*}"
}
