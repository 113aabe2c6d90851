import { spawn } from 'node:child_process';
import { resolve } from 'node:path';
import { PassThrough, type Readable } from 'node:stream';
import { readTextIfAny } from '../../system/files.ts';
import { type Finished, runProgram } from '../../system/processes.ts';
import type { Project } from './project.ts';

/** What a checkout needs to know to be as this repository is. Each is empty if there is none. */
export type Head = Record<'commit' | 'branch' | 'remote' | 'url' | 'upstream' | 'tags' | 'shallow', string>;

export async function readHead(project: Project): Promise<Head> {
  const ask = async (...args: string[]): Promise<string> => (await git(project, args)).trim();
  const [commit, ref, tags, shallowFile] = await Promise.all([
    headCommit(project),
    ask('symbolic-ref', '--quiet', 'HEAD'),
    ask(
      'for-each-ref',
      '--merged=HEAD',
      '--sort=-creatordate',
      '--count=200',
      '--format=%(objectname) %(refname)',
      'refs/tags',
    ),
    ask('rev-parse', '--git-path', 'shallow'),
  ]);
  const branch = ref.replace('refs/heads/', '');
  const remote = (branch && (await ask('config', `branch.${branch}.remote`))) || 'origin';
  const [url, upstream] = await Promise.all([
    ask('config', `remote.${remote}.url`),
    ask('config', `branch.${branch}.merge`),
  ]);
  const shallow = (shallowFile && readTextIfAny(resolve(project.settings.folder, shallowFile))) ?? '';
  // A token in the address stays on this machine.
  return { commit, branch, remote, url: url.replace(/(?<=^https?:\/\/)[^/]*@/, ''), upstream, tags, shallow };
}

export async function headCommit(project: Project): Promise<string> {
  return (await git(project, ['rev-parse', '--quiet', '--verify', 'HEAD'])).trim();
}

/** The files of the last commit, from the repository's top. */
export async function committedFiles(project: Project): Promise<string[]> {
  return (await git(project, ['ls-tree', '-rz', '--name-only', '--full-tree', 'HEAD'])).split('\0').filter(Boolean);
}

/** A pack of `commit` and its history, less what the `known` commits give. If git fails, the pack is cut short. */
export async function packOf(project: Project, commit: string, known: string[]): Promise<Readable> {
  const present = await git(project, ['cat-file', '--batch-check'], known.map((id) => `${id}\n`).join(''));
  const bases = present.match(/^[0-9a-f]+(?= commit )/gm) ?? [];
  const { settings, options } = project;
  const packing = spawn('git', ['pack-objects', '--revs', '--stdout', '--include-tag', '--quiet'], {
    cwd: settings.folder,
    env: options.env,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  packing.stdin.on('error', () => {}).end([commit, ...bases.map((base) => `^${base}`), ''].join('\n'));
  // Node drops the output of a program that ends before anything reads it.
  return packing.stdout.pipe(new PassThrough()).on('close', () => packing.kill());
}

export function runGit({ settings, options }: Project, args: string[], input?: string): Promise<Finished | undefined> {
  return runProgram('git', args, { cwd: settings.folder, env: options.env, input });
}

async function git(project: Project, args: string[], input?: string): Promise<string> {
  const done = await runGit(project, args, input);
  return done?.code === 0 ? done.stdout.toString() : '';
}
