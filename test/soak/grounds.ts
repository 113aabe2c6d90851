import { randomBytes } from 'node:crypto';
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { kubeCluster, kubectl, unique, volumePath } from '../support/kube-admin.ts';
import { sshCluster } from '../support/ssh-target.ts';
import { admin, hostPath, slurmCluster } from '../support/testbed.ts';
import { Disk } from './disks.ts';

export const SLURM_HOSTS = ['alpha', 'beta'];
/** The machines of the cluster `boxes`. */
export const BOXES = ['box1', 'box2'];

/** What a soak has on this machine and on the clusters. All of it, jobs too, has `name` in its own name. */
export class Grounds {
  readonly name = unique('soak');
  readonly folder = mkdtempSync(join(tmpdir(), 'sortie-soak-'));
  readonly disks = {
    here: new Disk('here', join(this.folder, 'disk')),
    alpha: new Disk('alpha', `/mnt/${this.name}`),
    beta: new Disk('beta', `/mnt/${this.name}`),
    box1: new Disk('box1', `/mnt/${this.name}`),
    box2: new Disk('box2', `/mnt/${this.name}`),
    kube: new Disk('kube', volumePath(this.name)),
  };
  readonly home = join(this.disks.here.path, 'state');
  readonly configFile = join(this.folder, 'config.toml');
  /** The folders in which the commands tell what they did, as the client sees them. */
  readonly witnesses = [
    ...[...SLURM_HOSTS, ...BOXES].map((host) => hostPath(host, `/scratch/${this.name}`)),
    join(volumePath('datasets'), this.name),
  ];

  project({ hasLargeFolder }) {
    return join(this.disks.here.path, hasLargeFolder ? 'large' : 'small');
  }

  /** Where the client sees the folders that hold jobs: the clusters' roots, and the volumes of these claims. */
  roots(claims: string[]) {
    const named = [...SLURM_HOSTS, ...BOXES, 'kube'].map((host) => join(this.disks[host].clientPath, 'root'));
    return [...named, ...claims.map((claim) => volumePath(claim))];
  }

  /** The metadata of the volume claims that sortie has made for the soak's jobs. */
  async jobClaims() {
    const { items } = JSON.parse(await kubectl(['get', '-n', 'research', 'pvc', '-l', 'sortie/id', '-o', 'json']));
    return items
      .map(({ metadata }) => metadata)
      .filter(({ labels }) => labels['sortie/id'].startsWith(`${this.name}-`));
  }

  /** The processes that wait for, or run, the soak's jobs on a box. */
  async processesOn(host: string) {
    const pattern = new RegExp(`^ *(\\d+) .*/mnt/${this.name}/root/jobs/([^/ ]+)/(?:start|runner)\\.sh`, 'gm');
    return [...(await admin(host, 'ps -ww -e -o pid,args')).matchAll(pattern)].map(([, pid, job]) => ({ pid, job }));
  }

  async lay(count: number) {
    await this.claimWorkspace();
    await Promise.all(Object.values(this.disks).map((disk) => disk.mount(128 + count)));
    for (const folder of this.witnesses) {
      mkdirSync(folder);
      chmodSync(folder, 0o777);
    }
    for (const hasLargeFolder of [false, true]) {
      const project = this.project({ hasLargeFolder });
      mkdirSync(project);
      for (const script of ['job.sh', 'roam.sh'])
        copyFileSync(join(import.meta.dirname, '../soak', script), join(project, script));
      // Too large to ride with a submission, or in Secrets.
      if (hasLargeFolder) writeFileSync(join(project, 'data.bin'), randomBytes(3_000_000));
    }
    writeFileSync(this.configFile, stringify({ clusters: this.clusters() }));
  }

  /** Removes all of it, and gives the errors of the steps that failed. */
  async clear() {
    const jobs = `squeue --all -h -o '%F %j' | awk '$2 ~ /^${this.name}-/ { print $1 }' | xargs -r scancel`;
    const steps = [
      ...SLURM_HOSTS.map((host) => () => admin(host, jobs)),
      ...BOXES.map(
        (host) => async () =>
          admin(host, `kill -KILL ${(await this.processesOn(host)).map(({ pid }) => pid).join(' ')} 2>/dev/null; true`),
      ),
      () => this.deleteObjects(),
      ...Object.values(this.disks).map((disk) => () => disk.remove()),
      () => kubectl(['delete', '-n', 'research', 'pvc', this.name, '--wait=false']),
      ...[...this.witnesses, this.folder].map((path) => async () => rmSync(path, { recursive: true, force: true })),
    ];
    const errors = [];
    for (const step of steps) await step().catch((error) => errors.push(error));
    return errors;
  }

  private clusters() {
    const onSlurm = (host) =>
      slurmCluster(host, {
        root: `/mnt/${this.name}/root`,
        disk_lag: '2s',
        env: { WITNESS: `/scratch/${this.name}/witness` },
      });
    const pods = {
      queues: { any: 'v100-localqueue', none: 'cpu-queue' },
      labels: { soak: this.name },
      volumes: { '/data': 'datasets' },
      env: { WITNESS: `/data/${this.name}/witness` },
    };
    return {
      alpha: onSlurm('alpha'),
      beta: onSlurm('beta'),
      boxes: sshCluster(BOXES, {
        root: `/mnt/${this.name}/root`,
        poll: '1s',
        env: { WITNESS: `/scratch/${this.name}/witness` },
      }),
      kube: kubeCluster(pods),
      'kube-ws': kubeCluster({ ...pods, workspace: this.name, root: '/workspace/root' }),
    };
  }

  private async claimWorkspace() {
    const spec = { accessModes: ['ReadWriteMany'], resources: { requests: { storage: '1Gi' } } };
    const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: this.name }, spec };
    await kubectl(['create', '-n', 'research', '-f', '-'], JSON.stringify(claim));
    await kubectl(['wait', '-n', 'research', '--for', 'jsonpath={.status.phase}=Bound', `pvc/${this.name}`]);
  }

  private async deleteObjects() {
    const { items } = JSON.parse(await kubectl(['get', '-n', 'research', 'jobs,secrets', '-o', 'json']));
    // The pod that reaches the workspace has the name only in its volumes.
    const ours = items.filter((item) => JSON.stringify([item.metadata.name, item.spec]).includes(this.name));
    const claims = (await this.jobClaims()).map(({ name }) => `pvc/${name}`);
    const names = [...ours.map(({ kind, metadata }) => `${kind}/${metadata.name}`), ...claims];
    if (names.length) await kubectl(['delete', '-n', 'research', '--wait=false', '--ignore-not-found', ...names]);
  }
}
