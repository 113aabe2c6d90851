#!/bin/bash
# First process of a GPU machine with no scheduler. Its GPUs are the tests' stand-in for nvidia-smi.
# shellcheck source=../host/lib.sh
. "$DIR/recipe/host/lib.sh"
become_host

# The kernel has one boot id for all namespaces.
cat /proc/sys/kernel/random/uuid >/run/boot_id
mount --bind /run/boot_id /proc/sys/kernel/random/boot_id

own /home && own /scratch
mount -t tmpfs tmpfs /root
[[ $CLIENT_ROOT =~ ^/(home|root|tmp|usr|var|opt)$ ]] || mount -t tmpfs tmpfs "$CLIENT_ROOT"
mount -t tmpfs -o mode=755 tmpfs /mnt
mkdir -p "$STATE/shared" && chmod 1777 "$STATE/shared"
mount --mkdir --bind "$STATE/shared" /mnt/shared

# The machine has Slurm's programs for beta.
layer /usr/bin
rm -rf /usr/bin/{sbatch,srun,squeue,sinfo,scontrol,scancel,sacct} /etc/slurm
install -m 755 "$DIR/recipe/nvidia-smi" /usr/bin/

id=2001
for user in ada bob; do
  echo "$user:x:$id:$id::/home/$user:/bin/bash" >>/etc/passwd
  echo "$user:x:$((id++)):" >>/etc/group
  echo "$user:*:::::::" >>/etc/shadow
  install -d -o "$user" -g "$user" "/home/$user"{,/.ssh} "/scratch/$user"
  install -o "$user" "$STATE/id_ed25519.pub" "/home/$user/.ssh/authorized_keys"
done

mkdir -p /run/sshd
printf '%s\n' "HostKey $STATE/host_key" 'PidFile none' 'UsePAM no' 'PasswordAuthentication no' 'MaxStartups 100' \
  'KbdInteractiveAuthentication no' >/etc/ssh/box.conf
daemon sshd /usr/sbin/sshd -D -e -f /etc/ssh/box.conf
await sshd sh -c 'ss -Hltn sport 22 | grep .'
stay_up
