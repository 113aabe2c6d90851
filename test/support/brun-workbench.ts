import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'smol-toml';
import { inject } from 'vitest';
import { BUSYBOX, unique, volumePath } from './kube-admin.ts';
import type { KubeSite } from './kube-site.ts';

const HOME = '/opt/app-root/src';
/** As on OpenShift, a uid with no account. */
const UID = 1_000_710_000;
const ALIASES = ['br', 'bjobs', 'blog', 'bwait', 'bdel', 'bqstat'];

/** A pod in `research` that runs as the account `workbench`, with this machine's node and the built command on a volume. */
export class Workbench {
  readonly name = unique('bench');
  private readonly kube: KubeSite;
  private readonly claims = { tools: unique('tools'), home: unique('home') };
  private libraryFolders: string[] = [];

  constructor(kube: KubeSite) {
    this.kube = kube;
  }

  /** Where this machine sees the home volume. */
  get home(): string {
    return volumePath(this.claims.home);
  }

  /** Makes the volumes, with `config` as the user's configuration, and starts the pod. */
  async install(config: object): Promise<this> {
    const spec = { accessModes: ['ReadWriteMany'], resources: { requests: { storage: '1Gi' } } };
    const names = Object.values(this.claims);
    for (const name of names) await this.kube.create('v1', 'PersistentVolumeClaim', { spec }, name);
    await this.kube.admin(['wait', '--for=jsonpath={.status.phase}=Bound', '--timeout=90s', 'pvc', ...names]);
    const tools = volumePath(this.claims.tools);
    // At their own paths, since sortie starts its background process as `process.execPath`.
    const libraries = execFileSync('ldd', [process.execPath], { encoding: 'utf8' }).match(/\/\S+/g);
    for (const file of libraries) cpSync(file, join(tools, 'root', file), { dereference: true });
    this.libraryFolders = [...new Set(libraries.map((file) => dirname(file)))];
    mkdirSync(join(tools, 'bin'));
    cpSync(process.execPath, join(tools, 'bin/node'), { dereference: true });
    cpSync(inject('dist'), join(tools, 'dist'), { recursive: true });
    chmodSync(join(tools, 'dist'), 0o755);
    for (const name of ALIASES)
      writeFileSync(join(tools, 'bin', name), `#!/bin/sh\nexec node /tools/dist/sortie.cjs compat ${name} "$@"\n`, {
        mode: 0o755,
      });
    writeFileSync(join(tools, 'config.toml'), stringify(config));
    await this.start();
    return this;
  }

  async start(): Promise<void> {
    const env = { HOME, PATH: '/tools/bin:/bin', IMAGE: BUSYBOX, SORTIE_CONFIG: '/tools/config.toml' };
    const container = {
      name: 'notebook',
      image: BUSYBOX,
      command: ['sh', '-c', 'trap exit TERM; while :; do sleep 3600 & wait; done'],
      workingDir: HOME,
      env: Object.entries(env).map(([name, value]) => ({ name, value })),
      volumeMounts: [
        { name: 'home', mountPath: HOME },
        { name: 'tools', mountPath: '/tools' },
        ...this.libraryFolders.map((folder) => ({ name: 'tools', mountPath: folder, subPath: `root${folder}` })),
      ],
    };
    const spec = {
      serviceAccountName: 'workbench',
      securityContext: { runAsUser: UID, runAsGroup: 0 },
      volumes: Object.entries(this.claims).map(([name, claimName]) => ({ name, persistentVolumeClaim: { claimName } })),
      containers: [container],
    };
    await this.kube.create('v1', 'Pod', { spec }, this.name);
    await this.kube.admin(['wait', '--for=condition=Ready', '--timeout=90s', `pod/${this.name}`]);
  }

  /** Every process in it is killed, and only its volumes stay. */
  async stop(): Promise<void> {
    await this.kube.admin(['delete', 'pod', this.name]);
  }

  /** Runs shell text as in a terminal of the workbench. */
  sh(text: string): Promise<{ code: number; stdout: string; stderr?: string }> {
    return this.kube.admin(['exec', this.name, '--', 'sh', '-c', text]).then(
      (stdout) => ({ code: 0, stdout }),
      ({ code, stdout, stderr }) => ({ code, stdout, stderr }),
    );
  }
}
