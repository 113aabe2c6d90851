# shellcheck shell=sh disable=SC2154
# Tells what $path is, and where it leads through links. Needs $start.

case $path in /*) ;; *) path=$start/$path ;; esac
if [ -d "$path" ]; then kind=folder; elif [ -f "$path" ]; then kind='file'; elif [ -e "$path" ]; then kind=other; else kind=missing; fi
mark path "$kind"
printf %s "$path"
present=$path
until [ -e "${present:-/}" ]; do present=${present%/*}; done
mark real
printf %s "$(readlink -f "${present:-/}" || printf %s "$present")${path#"$present"}"
