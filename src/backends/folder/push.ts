import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { shortHash } from '../../model/id.ts';
import type { Watcher } from '../../model/progress.ts';
import { packCommit } from '../../snapshot/index.ts';
import { removeIfAny } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { ask, compact, sectionNamed } from '../../transport/shell.ts';
import git from './git.sh?raw';
import { type Root, rootScript } from './root.ts';
import { UPLOAD_PATIENCE_MS } from './upload.ts';

export function repositoryName(project: string): string {
  return `${shortHash(project)}.git`;
}

/** Sends a commit to the project's repository in the root. It uses sortie's own channel, so git needs no login. */
export function pushCommit(root: Root, project: string, commit: string, watcher: Watcher): Promise<void> {
  const { onProgress, signal } = watcher;
  const repository = repositoryName(project);
  const lock = join(root.home, 'locks', `push-${shortHash(root.identity, project)}`);
  const packFile = `${lock}.pack`;
  const script = (variables: { commit: string; shallow: string }): string =>
    rootScript(root, undefined, { repository, ...variables }) + compact(git);

  async function* readPack(total: number): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const chunk of createReadStream(packFile)) {
      yield chunk;
      bytes += chunk.length;
      onProgress?.({ step: 'upload', bytes, total });
    }
  }

  async function push(): Promise<void> {
    const shell = await root.shell();
    const reply = await ask(shell, { script: script({ commit: '', shallow: '' }), signal });
    const known = sectionNamed(reply, 'commits')?.text.split('\n').filter(Boolean) ?? [];
    if (known.includes(commit)) return;
    try {
      const { bytes, shallow } = await packCommit(project, commit, known, packFile);
      const input = () => readPack(bytes);
      await ask(shell, { script: script({ commit, shallow }), input, patienceMs: UPLOAD_PATIENCE_MS, signal });
    } finally {
      removeIfAny(packFile);
    }
  }

  return withLock(lock, push, signal);
}
