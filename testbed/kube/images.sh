# shellcheck shell=bash
# The container images, made from this machine's own programs.

# Sets `root` to a new image's filesystem: busybox and the given programs.
begin_image() { # name, programs
  local program
  image=$1 root=$DIR/images/$1/root
  mkdir -p "$root"/{bin,etc,tmp,root,home} && chmod 1777 "$root/tmp"
  cp /bin/busybox "$root/bin/" && chroot "$root" /bin/busybox --install -s /bin
  echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
  for program in "${@:2}"; do
    cp --remove-destination "$program" "$root/bin/"
    ldd "$program" | grep -o '/[^ ]*' | xargs cp --parents -Lt "$root"
  done
}

load_image() ( # members of the image's config, as JSON
  cd "$root/.." || exit
  tar -C root -cf layer.tar .
  printf '{"architecture":"%s","os":"linux","config":{"Env":["PATH=/bin"],%s},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(dpkg --print-architecture)" "$1" "$(sha256sum layer.tar | cut -c-64)" >config.json
  printf '[{"Config":"config.json","RepoTags":["testbed.local/%s:1"],"Layers":["layer.tar"]}]' "$image" >manifest.json
  tar -c manifest.json config.json layer.tar | ctr -n k8s.io images import - >/dev/null
)

begin_image pause
load_image '"Cmd":["sh","-c","trap exit TERM; sleep 2147483647 & wait"]'

begin_image busybox
load_image '"Cmd":["sh"]'

begin_image bash /bin/bash /bin/zsh /bin/tar
load_image '"Cmd":["bash"]'

begin_image nonroot
load_image '"Cmd":["sh"],"User":"1234"'

begin_image entrypoint /bin/bash /bin/zsh
cat >"$root/entrypoint.sh" <<'SCRIPT'
#!/bin/bash
export ENTRYPOINT_RAN=yes
echo "entrypoint ran"
[[ ! $SSH_PRIVATE_KEY_B64 ]] || base64 -d <<<"$SSH_PRIVATE_KEY_B64" >/tmp/id_rsa
unset SSH_PRIVATE_KEY_B64
exec "$@"
SCRIPT
chmod +x "$root/entrypoint.sh"
load_image '"Cmd":["sh"],"Entrypoint":["/entrypoint.sh"]'

begin_image nosh
rm "$root/bin/sh"
load_image '"Cmd":["true"]'

# Debian's busybox shell runs any applet, link or no link, so dash stands in for it here.
begin_image notar /bin/dash
rm "$root/bin/tar" && ln -sf dash "$root/bin/sh"
load_image '"Cmd":["sh"]'
