import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, inject, onTestFinished, vi } from 'vitest';
import type { Snapshot } from '../../../src/model/spec.ts';
import { packPath, previewSnapshot, type SnapshotRequest, takeSnapshot } from '../../../src/snapshot/index.ts';
import { bytesFromText, diskPath, textFromBytes } from '../../../src/text/bytes.ts';

export const LFS_POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${'ab'.repeat(32)}\nsize 12345\n`;
/** macOS refuses names that are not UTF-8. */
export const NOT_UTF8 = process.platform === 'linux' ? 'latin\udce9' : 'latin';

const GIT_SETTINGS = ['user.name=Ada', 'user.email=ada@example.org', 'protocol.file.allow=always'];

/** A project folder and a state folder, which last for one test. */
export class Project {
  readonly scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'sortie-snapshot-')));
  readonly folder = join(this.scratch, 'project');
  readonly home = join(this.scratch, 'home');
  readonly notes: string[] = [];

  constructor(files: Record<string, string | Buffer> = {}) {
    vi.stubEnv('GIT_CONFIG_GLOBAL', '/dev/null');
    vi.stubEnv('GIT_CONFIG_NOSYSTEM', '1');
    vi.stubEnv('XDG_CONFIG_HOME', this.scratch);
    onTestFinished(() => {
      vi.unstubAllEnvs();
      fs.rmSync(this.scratch, { recursive: true, force: true });
    });
    fs.mkdirSync(this.folder);
    this.write(files);
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  write(files: Record<string, string | Buffer>): this {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(diskPath(dirname(this.path(name))), { recursive: true });
      fs.writeFileSync(diskPath(this.path(name)), content);
    }
    return this;
  }

  link(name: string, target: string): void {
    fs.symlinkSync(diskPath(target), diskPath(this.path(name)));
  }

  remove(name: string): void {
    execFileSync('xargs', ['-0', 'rm', '-rf', '--'], { input: bytesFromText(`${this.path(name)}\0`) });
  }

  git(...args: string[]): string {
    const settings = GIT_SETTINGS.flatMap((setting) => ['-c', setting]);
    return execFileSync('git', [...settings, ...args], { cwd: this.folder, stdio: 'pipe', encoding: 'utf8' }).trim();
  }

  init(): this {
    this.git('init', '-q');
    return this;
  }

  commit(): this {
    this.init().git('add', '-A');
    this.git('commit', '-q', '--allow-empty', '-m', 'Change');
    return this;
  }

  request(overrides: Partial<SnapshotRequest> = {}): SnapshotRequest {
    const limits = { uploadBytes: 1024 ** 3, uploadFiles: 200_000, pullBytes: 0 };
    return { folder: this.folder, home: this.home, exclude: [], limits, ...overrides };
  }

  take(overrides?: Partial<SnapshotRequest>): Promise<Snapshot> {
    return takeSnapshot(this.request(overrides), { onNote: (note) => this.notes.push(note) });
  }

  async chosen(overrides?: Partial<SnapshotRequest>): Promise<string[]> {
    return (await previewSnapshot(this.request(overrides), { onNote: (note) => this.notes.push(note) })).paths;
  }

  /** Applies a snapshot as a job does, and gives the new folder. */
  unpack(snapshot: Snapshot, [program = 'tar', ...args]: string[] = []): string {
    const cwd = fs.mkdtempSync(join(this.scratch, 'job-'));
    for (const pack of snapshot.packs) {
      const path = packPath(this.home, pack);
      const input = fs.readFileSync(path);
      const [digest, kind] = pack.name.split('.');
      expect([sha256(input), input.length]).toEqual([digest, pack.bytes]);
      const { status, stderr } =
        kind === 'del'
          ? spawnSync('xargs', ['-0', 'rm', '-rf', '--'], { cwd, input })
          : spawnSync(program, [...args, kind === 'tgz' ? '-xzf' : '-xf', path], { cwd });
      expect([status, stderr.toString()]).toEqual([0, '']);
    }
    return cwd;
  }

  expectToEqualFolder(snapshot: Snapshot): void {
    const expected = describeTree(this.folder);
    for (const tar of inject('tars'))
      expect(describeTree(this.unpack(snapshot, tar.split(' '))), tar).toEqual(expected);
  }
}

/** Each path below a folder, `.git` excepted, with its kind, its owner's permissions and its content. */
export function describeTree(root: string, prefix = ''): Record<string, string> {
  const tree: Record<string, string> = {};
  for (const name of fs.readdirSync(diskPath(`${root}/${prefix}`), 'buffer').map(textFromBytes)) {
    if (name === '.git') continue;
    const path = diskPath(`${root}/${prefix}${name}`);
    const stats = fs.lstatSync(path);
    if (stats.isDirectory()) {
      const inner = describeTree(root, `${prefix}${name}/`);
      Object.assign(tree, Object.keys(inner).length === 0 ? { [prefix + name]: 'folder' } : inner);
    } else {
      tree[prefix + name] = stats.isSymbolicLink()
        ? `-> ${textFromBytes(fs.readlinkSync(path, 'buffer'))}`
        : `${(stats.mode & 0o700).toString(8)} ${sha256(fs.readFileSync(path))}`;
    }
  }
  return tree;
}

export function kindsOf({ packs }: Snapshot): string[] {
  return packs.map((pack) => pack.name.slice(-3));
}

function sha256(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex');
}
