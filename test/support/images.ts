/** Shell text that makes an image's files in the site's folder `NAME`: busybox, and a `/name` that the host lacks. */
export function makeTree(site, name) {
  return `set -e; cd ${site.dir}; mkdir -p ${name}/bin ${name}/etc; echo ${name} >${name}/name
    touch ${name}/etc/passwd ${name}/etc/group; cp /bin/busybox ${name}/bin/; busybox --install -s ${name}/bin
    mkdir ${name}/usr; ln -s ../bin ${name}/usr/bin`;
}

export function buildImage(site, name) {
  return site.ssh(`${makeTree(site, name)}; apptainer --silent build ${name}.sif ${name}`);
}
