# shellcheck shell=bash
# /mnt/fuse: a network disk of ada's, with no hard links or named pipes.
# The login nodes and each compute node mount it apart, so each remembers attributes and missing files for a while.
mknod -m 666 "$DIR/fuse" c 10 229 && mount --bind "$DIR/fuse" /dev/fuse
install -d -o ada -g ada "$DIR/fs/mnt/fuse"
printf '#!/bin/sh\nexec setpriv --reuid ada --regid ada --clear-groups /usr/lib/openssh/sftp-server -u 0\n' >"$DIR/sftp"
chmod +x "$DIR/sftp"

for point in /mnt/fuse /run/fuse/n{1..4}; do
  mkdir -p "$point"
  sshfs -o "ssh_command=$DIR/sftp,allow_other,no_contain_symlinks,disable_hardlink,dir_cache=no" \
    -o attr_timeout=3,entry_timeout=3,negative_timeout=3 "server:$DIR/fs/mnt/fuse" "$point"
done
