# shellcheck shell=sh disable=SC2154,SC2016,SC2086
# The queue for a machine's GPUs, which all of its users share with no daemon.
#
# A job has a ticket: a folder in /tmp, named by its time of arrival, with an empty file for each GPU that it wants or
# holds. A ticket counts while it is locked, and the lock is on descriptor 6, which all of the job's processes inherit.
# So the kernel frees it, and what a crash or a restart leaves behind means nothing. No file is shared, so no user can
# remove or replace one that another relies on. systemd-tmpfiles passes over a locked folder, and logind's RemoveIPC
# does not reach /tmp.

# join_queue COUNT UUID...
join_queue() {
  remove_old_tickets
  sortie_ticket=$(read -r up _ </proc/uptime && mktemp -d "$(printf '/tmp/sortie-gpus.%010d.%s.XXXXXXXX' "${up%.*}" "${up#*.}")") &&
    command exec 6<"$sortie_ticket" && flock 6 && true >"$sortie_ticket/locked" && shift && note_gpus wants "$@" &&
    chmod 755 "$sortie_ticket"
}

remove_old_tickets() (
  for ticket in /tmp/sortie-gpus.*; do
    # shellcheck disable=SC3067
    if [ -O "$ticket" ] && [ -e "$ticket/locked" ] && ! is_locked "$ticket"; then rm -rf "$ticket"; fi
  done
)

# note_gpus holds|wants [UUID...]: exactly these, from now on.
note_gpus() (
  verb=$1
  shift
  for uuid do [ -e "$sortie_ticket/$verb.$uuid" ] || true >"$sortie_ticket/$verb.$uuid" || exit; done
  for file in "$sortie_ticket/$verb".*; do
    case " $* " in *" ${file##*.} "*) ;; *) [ ! -e "$file" ] || rm -f "$file" ;; esac
  done
)

# weigh COUNT UUID...: reads tickets and GPUs, and prints "INDICES OPEN HELD OUTSIDE AHEAD UUID...".
# With INDICES, the job may take those UUIDs. With "-" it waits, and wants them. OPEN GPUs are in no earlier ticket.
weigh() {
  LC_ALL=C awk -v mine="${sortie_ticket##*/}" -v request="$*" '
    BEGIN { size = split(request, words, " "); count = words[1] + 0; for (at = 2; at <= size; at++) fits[words[at]] }
    !($3 in fits) { next }
    $1 == "holds" { held[$3] }
    $1 == "wants" && $2 < mine { reserved[$3]; if (!($2 in earlier)) ahead++; earlier[$2] }
    $1 != "gpu" || $3 in held { next }
    $4 { outside++; in_use = in_use " " $3; next }
    !($3 in reserved) && got < count { indices = indices (got++ ? "," : "") $2; chosen = chosen " " $3 }
    END {
      for (uuid in fits) { all = all " " uuid; holding += (uuid in held); open += !(uuid in held || uuid in reserved) }
      # Programs outside sortie may run for weeks. A job that needs their GPUs keeps no other GPU idle meanwhile.
      if (got < count) { indices = "-"; chosen = size - 1 - outside < count ? in_use : all }
      print indices, open, holding, outside + 0, ahead + 0, chosen
    }'
}

# take_gpus UUID...: says so first and looks second, so that of two jobs that try at once, at least one sees the other.
take_gpus() {
  note_gpus holds "$@" && list_tickets | awk -v wanted=" $* " -v mine="${sortie_ticket##*/}" -v count=$# '
    $1 == "holds" && index(wanted, " " $3 " ") { if ($2 == mine) own++; else others++ }
    END { exit others || own != count }' && note_gpus wants && return
  note_gpus holds
  return 1
}

# try_for_gpus COUNT UUID...: prints the indices of the GPUs that it has taken, or fails and prints how long to pause.
try_for_gpus() (
  tickets=$(list_tickets)
  verdict=$(echo "$tickets" | weigh "$@")
  # nvidia-smi is slow, and many jobs may be waiting.
  case $verdict in '- 0 '*) ;; *) verdict=$({ echo "$tickets" && list_gpus; } | weigh "$@") ;; esac
  set -- $verdict
  indices=$1 turn="$3 $4 $5" pause=$((1 + ($4 > 0) + ($5 < 32 ? $5 / 4 : 8)))
  shift 5
  if [ "$indices" = - ]; then
    note_gpus wants "$@"
    { read -r told <"$sortie_job/turn" && [ "$told" = "$turn" ]; } 2>/dev/null || echo "$turn" >"$sortie_job/turn"
  elif take_gpus "$@"; then
    rm -f "$sortie_job/turn"
    echo "$indices"
    exit
  fi
  echo "$pause"
  exit 1
)

# await_gpus FOLDER COUNT UUID...: fails if the job or task of that folder is cancelled or taken back first.
await_gpus() {
  sortie_folder=$1 sortie_tries=0
  shift
  while is_wanted "$sortie_job" && is_wanted "$sortie_folder" && [ ! -e "$sortie_folder/claim" ]; do
    [ -d "${sortie_ticket-}" ] || join_queue "$@" || return
    if sortie_answer=$(try_for_gpus "$@"); then
      export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES="$sortie_answer"
      return
    fi
    # Briskly at first, as those ahead may only be starting too.
    [ $((sortie_tries += 1)) -gt 8 ] || sortie_answer=0.2
    sleep "${sortie_answer:-1}" 6<&-
  done
  return 1
}
