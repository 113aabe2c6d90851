# shellcheck shell=sh
# Reads the queue for a machine's GPUs. queue.sh explains tickets.

# The dot refuses all but a folder: opening a named pipe would hang.
is_locked() { [ ! -L "$1" ] && (! flock -ns 5) 5<"$1/."; } 2>/dev/null

# Prints "holds|wants TICKET UUID" for the live tickets of all users. Only names are read, and only plain ones count.
list_tickets() (
  for ticket in /tmp/sortie-gpus.*; do ! is_locked "$ticket" || printf '%s\n' "$ticket"/*; done |
    LC_ALL=C awk -F / '/^\/tmp\/sortie-gpus\.[0-9A-Za-z.]+\/(holds|wants)\.[0-9A-Za-z-]+$/ { print substr($4, 1, 5), $3, substr($4, 7) }'
)
