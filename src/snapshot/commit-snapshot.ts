import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { usageError } from '../errors.ts';
import type { GitSource } from '../model/run.ts';
import type { Pack, Snapshot } from '../model/spec.ts';
import { formatBytes } from '../text/format.ts';
import { askGit, gitEnvironment, gitFailed, splitRecords } from './git.ts';
import { PackWriter } from './pack-writer.ts';
import type { SnapshotRequest } from './request.ts';

/** The whole repository at a commit as one pack, for a cluster that cannot check it out. */
export async function snapshotCommit(
  { folder, home, limits }: SnapshotRequest,
  { commit, prefix }: GitSource,
  signal?: AbortSignal,
): Promise<Snapshot> {
  // In a subfolder, git would give only that folder's files.
  const top = join(realpathSync(folder), relative(`/${prefix}`, '/'));
  const tree = splitRecords(await askGit(top, ['ls-tree', '-r', '-z', '--long', commit]));
  const bytes = tree.reduce((sum, record) => sum + (Number(record.split(/\s+/, 4)[3]) || 0), 0);
  if (bytes > limits.uploadBytes)
    throw usageError(`The commit holds ${formatBytes(bytes)}, which is past max_upload.`, 'Raise max_upload.');

  const borrower = mkdtempSync(join(tmpdir(), 'sortie-commit-'));
  try {
    await borrowObjects(top, commit, borrower);
    return { packs: [await archive(borrower, commit, new PackWriter(home, bytes), signal)], files: tree.length, bytes };
  } finally {
    rmSync(borrower, { recursive: true, force: true });
  }
}

/** `git archive` would drop or rewrite the files marked for export. Only a repository's own `info/attributes` stops that. */
async function borrowObjects(top: string, commit: string, borrower: string): Promise<void> {
  const format = commit.length === 64 ? ['--object-format=sha256'] : [];
  const [objects] = await Promise.all([
    askGit(top, ['rev-parse', '--git-path', 'objects']),
    askGit(borrower, ['init', '--bare', '--template=', ...format]),
  ]);
  mkdirSync(join(borrower, 'info'), { recursive: true });
  writeFileSync(join(borrower, 'info/attributes'), '* -export-ignore -export-subst\n');
  writeFileSync(join(borrower, 'objects/info/alternates'), resolve(top, objects.toString().slice(0, -1)));
}

async function archive(repository: string, commit: string, writer: PackWriter, signal?: AbortSignal): Promise<Pack> {
  const args = ['--git-dir=.', '-c', 'tar.umask=022', 'archive', '--format=tar', commit];
  const git = spawn('git', args, { cwd: repository, env: gitEnvironment(), stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(git, 'close');
  let stderr = '';
  git.stderr.on('data', (chunk: Buffer) => {
    stderr += chunk;
  });
  try {
    for await (const chunk of git.stdout) writer.append(chunk);
    if ((await closed)[0] !== 0) throw gitFailed(['archive'], stderr);
    return await writer.publish('tar', signal);
  } finally {
    writer.close();
  }
}
