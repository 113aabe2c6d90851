# shellcheck shell=bash
# Accounts, their login shells and their rc files.
# shellcheck source=accounts.sh
. "$DIR/recipe/slurm/accounts.sh"
USERS=()
password=$(openssl passwd -6 424242) # only alpha-2fa and the jump hosts ask for it

add_user() { # name, shell
  local id=$((2001 + ${#USERS[@]}))
  USERS+=("$1")
  echo "$1:x:$id:$id::/home/$1:$2" >>/etc/passwd
  echo "$1:x:$id:" >>/etc/group
  echo "$1:$password:::::::" >>/etc/shadow
  mkdir -p "/home/$1"/.ssh "/scratch/$1"
  cp "$STATE/id_ed25519.pub" "/home/$1/.ssh/authorized_keys"
}

noisy() { # user, rc files
  local file
  for file in "${@:2}"; do
    mkdir -p "$(dirname "/home/$1/$file")"
    echo 'cat /etc/site-news' >>"/home/$1/$file"
  done
}

printf 'Loading default modules... done\n\033[1;31mQuota: 97%% of 50G used\033[0m\n12345\nHave a nice day' >/etc/site-news

if [[ $NAME == alpha ]]; then
  add_user ada /bin/bash
else
  add_user ada /usr/bin/tcsh && noisy ada .tcshrc .bash_profile .profile
  echo 'echo "lmod: cache is stale" >&2' >>/home/ada/.bash_profile
fi
add_user ada-bash /bin/bash
add_user ada-tcsh /usr/bin/tcsh && noisy ada-tcsh .tcshrc .login
add_user ada-fish /usr/bin/fish && noisy ada-fish .config/fish/config.fish .profile
add_user ada-zsh /usr/bin/zsh && noisy ada-zsh .zshenv .zprofile .profile
add_user ada-dash /usr/bin/dash && noisy ada-dash .profile
add_user ada-exec /bin/bash && noisy ada-exec .bashrc .profile .zshenv
echo 'exec zsh' | tee -a /home/ada-exec/.bashrc >>/home/ada-exec/.profile
for spare in "${SPARES[@]}"; do add_user "ada-$spare" "/usr/bin/${spare%[0-9]}"; done

for user in "${USERS[@]}"; do chown -R "$user:" "/home/$user" "/scratch/$user"; done
