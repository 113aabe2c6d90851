#!/bin/sh
# lines.sh [LABEL]: copies a rank's output as whole lines, as soon as it comes. A progress bar's return ends a line too.
# With a label the lines have the form of `srun --label`, and are short enough for a pipe to keep each in one piece.

trap '' TERM INT HUP USR1 USR2
export LC_ALL=C
unset PERL5OPT PERLIO PERL_UNICODE

# The shell below passes about a megabyte a second, and drops NUL bytes. Nearly every system but busybox has perl.
# shellcheck disable=SC2016
! perl -e '' 2>/dev/null || exec perl -e '
  ($|, $label, $rest) = (1, @ARGV, "");
  sub put {
    my $text = $rest . shift;
    return print $text if $label eq "";
    $text =~ s/([^\n]{1024})/$1\n/g if $text =~ /^[^\n]{1024}/m;
    $rest = substr $text, rindex($text, "\n") + 1, 1024, "";
    $text =~ s/^/$label/gm if length $text;
    print $1 while $text =~ /\G(.{0,4000}\n)/gs;
  }
  while (sysread STDIN, $_, 65536) {
    $had_ended = $in_bar;
    $in_bar = rindex($_, "\r") > rindex($_, "\n") if /[\r\n]/;
    s/\A\r*\n// if $had_ended;
    s/\A\r+// unless $is_open;
    if (/\r/) { s/\n\r+/\n/g; s/\r+\n?/\n/g }
    $_ .= "\n" if $in_bar && length && !/\n\z/;
    $is_open = !/\n\z/ if length;
    put $_;
  }
  put "\n" if $is_open;
' -- "${1-}"

label=${1-} cr=$(printf '\r') lf='
'
piece='????'
for _ in 1 2 3 4; do piece=$piece$piece$piece$piece; done

# Prints the pieces of 1024 bytes that $line starts with. Each goes on in the next.
put_pieces() {
  while [ "${#line}" -ge 1024 ]; do
    if [ -n "$label" ]; then printf '%s%.1024s\n' "$label" "$line"; else printf %.1024s "$line"; fi
    # shellcheck disable=SC2295
    line=${line#$piece} is_open=yes
  done
}

end_line() {
  put_pieces
  printf '%s%s\n' "$label" "$line"
  line='' is_open='' has_ended=yes
}

line='' is_open='' has_ended='' in_bar=''
# Of the standard filters, only dd gives what it has read without waiting for more. Its report follows the text.
while text=$(dd bs=4096 count=1 2>&1); do
  case ${text##*[01]+[01] records in} in "${lf}0+0 records out"*) break ;; esac
  text=${text%[01]+[01] records in*}
  while :; do
    part=${text%%["$cr$lf"]*}
    text=${text#"$part"} line=$line$part
    [ -z "$part" ] || has_ended=
    case $text in
      '') break ;;
      "$cr"*) in_bar=yes && { [ -z "$line$is_open" ] || end_line; } ;;
      *)
        [ -n "$has_ended" ] || end_line
        in_bar='' has_ended=''
        ;;
    esac
    text=${text#?}
  done
  # A bar writes its return first, so its latest state has no end yet.
  if [ -n "$in_bar" ] && [ -n "$line" ]; then end_line; else put_pieces; fi
done 2>/dev/null
[ -z "$line$is_open" ] || end_line
