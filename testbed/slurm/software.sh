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

# Debian defines `module` in the login shells of bash, dash and tcsh. Sites see to the other two.
echo "emulate sh -c '. /etc/profile'" >>/etc/zsh/zprofile
mkdir -p /etc/fish/conf.d /etc/environment-modules/modules
echo 'status is-login; and source /usr/share/modules/init/fish' >/etc/fish/conf.d/modules.fish
if [[ $NAME == beta ]]; then
  # As on OpenHPC, a shell inside a job has only the `module` that it inherits.
  # shellcheck disable=SC2016
  sed -i '1i [ -z "${SLURM_NODELIST-}" ] || return 0' /etc/profile.d/modules.sh
  # shellcheck disable=SC2016
  sed -i -e '1i if (! $?SLURM_NODELIST) then' -e '$a endif' /etc/csh/login.d/modules
fi
printf '#%%Module\nprepend-path PATH %s\n' "$TOOLS/mpi/bin" >/etc/environment-modules/modules/mpi
printf '#%%Module\nsetenv DEMO_LOADED yes\n' >/etc/environment-modules/modules/demo

# Where alpha-bare finds Slurm.
if [[ $NAME == alpha ]]; then
  own /opt/slurm && mkdir /opt/slurm/bin
  dpkg -L slurm-client | grep '^/usr/bin/' | xargs cp -t /opt/slurm/bin
fi
