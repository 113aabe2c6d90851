# shellcheck shell=bash
# What a user finds installed, beyond Debian's packages, and what they do not: node.
if node=$(command -v node); then mount --bind /dev/null "$(readlink -f "$node")"; fi

own /usr/local/bin
ln -s "$TOOLS/slurm/bin/uv" /usr/local/bin/uv

# Apptainer, usable without root.
cat >/usr/local/bin/apptainer <<SCRIPT
#!/bin/sh
PATH=\$PATH:$TOOLS/slurm/bin exec $TOOLS/slurm/bin/apptainer "\$@"
SCRIPT
chmod +x /usr/local/bin/apptainer
mknod -m 666 "$DIR/fuse" c 10 229 && mount --bind "$DIR/fuse" /dev/fuse

# Debian's /etc/profile.d/modules.sh defines `module`.
mkdir -p /etc/environment-modules/modules
printf '#%%Module\nsetenv DEMO_LOADED yes\n' >/etc/environment-modules/modules/demo

# Where alpha-bare finds Slurm.
if [[ $NAME == alpha ]]; then
  own /opt/slurm && mkdir /opt/slurm/bin
  dpkg -L slurm-client | grep '^/usr/bin/' | xargs cp -t /opt/slurm/bin
fi
