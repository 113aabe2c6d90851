import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { usageError } from '../job/errors.ts';
import { formatBytes } from '../job/format.ts';
import type { GitSource } from '../job/record.ts';
import type { Snapshot } from '../job/spec.ts';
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

  const args = ['-c', 'tar.umask=022', 'archive', '--format=tar', commit];
  const git = spawn('git', args, { cwd: top, env: gitEnvironment(), stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(git, 'close');
  let stderr = '';
  git.stderr.on('data', (chunk: Buffer) => {
    stderr += chunk;
  });
  const writer = new PackWriter(home, bytes);
  try {
    for await (const chunk of git.stdout) writer.append(chunk);
    if ((await closed)[0] !== 0) throw gitFailed(['archive'], stderr);
    return { packs: [await writer.publish('tar', signal)], files: tree.length, bytes };
  } finally {
    writer.close();
  }
}
