# shellcheck shell=bash
# The host's filesystems. The client's home and checkout are not among them.
own /home && own /scratch # two mounts, so a hard link or rename between them fails with EXDEV
mount -t tmpfs tmpfs /root
[[ $CLIENT_ROOT =~ ^/(home|root|tmp|usr|var|opt)$ ]] || mount -t tmpfs tmpfs "$CLIENT_ROOT"

mount -t tmpfs -o mode=755 tmpfs /mnt
mount --make-shared /mnt # so that ssh sessions see a disk that a test mounts there
mkdir /mnt/{tiny,few-inodes,noexec}
mount -t tmpfs -o size=1m tmpfs /mnt/tiny
mount -t tmpfs -o nr_inodes=60 tmpfs /mnt/few-inodes
mount -t tmpfs -o noexec tmpfs /mnt/noexec
