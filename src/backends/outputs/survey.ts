import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { Run } from '../../model/run.ts';
import { isFinal, type Status } from '../../model/status.ts';
import digests from '../../runner/digest.sh?raw';
import runnerFunctions from '../../runner/folder.sh?raw';
import { projectPrefix } from '../../runner/job-files.ts';
import { searchStarts } from '../../runner/output-globs.ts';
import { bytesFromText } from '../../text/bytes.ts';
import { addingGlobs } from '../../text/globs.ts';
import { assignments } from '../../text/shell-words.ts';
import { ask, compact, type Section, type Shell, sectionNamed } from '../../transport/shell.ts';
import type { OutputFile } from '../backend.ts';
import { parseLine, selectOutputs, whileWritable } from './listing.ts';
import script from './outputs.sh?raw';
import forTasks from './tasks.sh?raw';

/** Walking a large tree on a shared disk is slow, and says nothing meanwhile. */
export const LIST_PATIENCE_MS = 300_000;
/** Where the files come home that a job wrote beside the project's copy. */
const OUTSIDE_FOLDER = 'sortie-outside';

export const SURVEY_FUNCTIONS = compact(digests + runnerFunctions + forTasks);

/** One job folder, in the kinds that `compare` in `runner/folder.sh` sorts its files into. */
export interface FolderSurvey {
  own: Map<string, OutputFile>;
  asListed: OutputFile[];
  unlisted: OutputFile[];
  outdated: OutputFile[];
  outside: OutputFile[];
}

export interface Survey {
  /** By name. */
  folders: Map<string, FolderSurvey>;
  nowSeconds: number;
  /** Why it is not complete. */
  gaps: string[];
  /** A shell test, for the root's `jobs/`, of whether a survey of all that was written would still be the same. */
  seal: string;
  reply: Section[];
}

export interface SurveyRequest {
  /** Enters the folder that the job folders are in, or exits. */
  locate: string;
  /** A command that prints their names. */
  folders: string;
  /** By default the job's outputs; or all that it wrote; or whatever these globs may match. */
  of?: 'written' | string[];
  /** Further shell lines. */
  andThen?: string;
}

/** Lists folders of one job, or of one sweep, in one call. Gives `undefined` if `locate` finds none. */
export async function survey(
  shell: Shell,
  job: Run,
  { locate, folders, of = job.spec.outputs, andThen = '' }: SurveyRequest,
  signal: AbortSignal | undefined,
): Promise<Survey | undefined> {
  const isWorkdir = job.spec.sync === 'none';
  const named = of === 'written' ? [] : addingGlobs(of);
  const settings = assignments({ prefix: projectPrefix(job), node_folder: !isWorkdir });
  const starts = named.length ? searchStarts(named, '"$1"') : isWorkdir ? '' : '"$1".';
  const lines = [
    `${locate}${SURVEY_FUNCTIONS}${compact(script)}${settings}outputs=${named.length || isWorkdir ? 'named' : 'changed'}`,
    `folders() { ${folders}; }\nstarts() { existing ${starts}; }`,
    `send_survey ${of === 'written' ? of : 'outputs'}\n${andThen}`,
  ];
  const reply = await ask(shell, { script: lines.join('\n'), patienceMs: LIST_PATIENCE_MS, signal });
  const listing = sectionNamed(reply, 'listing');
  if (!listing) return undefined;
  const said = sectionNamed(reply, 'incomplete')?.text.trim();
  const digest = of === 'written' ? createHash('sha256').update(bytesFromText(listing.text)).digest('hex') : '';
  return {
    folders: parseSurvey(listing.text),
    nowSeconds: Number(listing.words[0]),
    gaps: said === undefined ? [] : (said || 'the listing failed').split('\n').map(plainComplaint),
    seal: `${settings}[ "$({ ${folders} | survey_written || echo !; } | sha256)" = '${digest}  -' ]`,
    reply,
  };
}

export function emptySurvey(): FolderSurvey {
  return { own: new Map(), asListed: [], unlisted: [], outdated: [], outside: [] };
}

/** A folder's outputs. Those that the job listed and that are gone stay among them, as a disk may lag. */
export function outputsIn(folder: FolderSurvey, job: Run, status: Status, nowSeconds: number): OutputFile[] {
  if (!hasRun(folder, status)) return [];
  const outdated = new Map(folder.outdated.map((file) => [file.path, file]));
  // Other jobs write to a workdir too.
  const isShared = job.spec.sync === 'none' && hasOwnList(folder);
  const changed = presentFiles(folder, status, nowSeconds).flatMap((now): OutputFile | [] => {
    const listed = outdated.get(now.path);
    outdated.delete(now.path);
    if (!listed) return isShared ? [] : now;
    const { bytes, modifiedSeconds, stamp } = now;
    if (bytes === listed.bytes && modifiedSeconds === listed.modifiedSeconds)
      return { ...listed, stamp: isShared ? listed.stamp : stamp };
    const present = { ...now, stamp: isShared ? listed.stamp : stamp, changedSince: true };
    const mayLag = bytes < listed.bytes || modifiedSeconds < listed.modifiedSeconds;
    return mayLag ? { ...listed, shrunkTo: present } : present;
  });
  const missing = [...outdated.values()].map((file) => ({ ...file, isMissing: true }));
  return selectOutputs([...folder.asListed, ...changed, ...missing], job.spec);
}

/** All that the job wrote, each with its path from the job's folder. */
export function writtenIn(
  folder: FolderSurvey,
  job: Run,
  status: Status,
  nowSeconds: number,
): [file: OutputFile, source: string][] {
  if (!hasRun(folder, status)) return [];
  const { links, prepare } = job.spec;
  const isOurs = ({ path, isLink }: OutputFile): boolean =>
    isLink && (Object.hasOwn(links, path) || (path === '.venv' && Boolean(prepare)));
  const inside = [...folder.asListed, ...presentFiles(folder, status, nowSeconds)].filter((file) => !isOurs(file));
  const outside = outsideFolder(inside);
  return [
    ...inside.map((file): [OutputFile, string] => [{ ...file, writtenAs: file.path }, projectFolder(job) + file.path]),
    ...folder.outside.map((file): [OutputFile, string] => [{ ...file, path: `${outside}/${file.path}` }, file.path]),
  ];
}

/** A name that none of the job's own files has, even on a disk that ignores case. */
function outsideFolder(inside: OutputFile[]): string {
  const taken = new Set(inside.map(({ path }) => path.split('/', 1)[0]?.toLowerCase()));
  let name = OUTSIDE_FOLDER;
  for (let count = 2; taken.has(name); count++) name = `${OUTSIDE_FOLDER}-${count}`;
  return name;
}

/** The project's copy in a job's folder, with a slash at its end. */
export function projectFolder(job: Run): string {
  return posix.join('work', projectPrefix(job) ?? '', '/');
}

function presentFiles(folder: FolderSurvey, { state }: Status, nowSeconds: number): OutputFile[] {
  // What differs from a finished job's own list is the work of something that came after it.
  if (isFinal(state) && !hasOwnList(folder)) return folder.unlisted;
  return folder.unlisted.map((file) => whileWritable(file, nowSeconds));
}

function hasOwnList({ own }: FolderSurvey): boolean {
  return own.has('exit') && own.has('outputs');
}

/** A folder that is only partly unpacked holds nothing of the job's. One that was purged of these marks may. */
function hasRun({ own }: FolderSurvey, { state, reason, startedAt }: Status): boolean {
  if (['before', 'ready', 'launched', 'ended'].some((name) => own.has(name))) return true;
  if (state === 'succeeded' || reason === 'exit' || reason === 'timeout' || reason === 'oom') return true;
  return !own.has('started') && (state === 'lost' || (state !== 'starting' && startedAt !== undefined));
}

function parseSurvey(text: string): Map<string, FolderSurvey> {
  const folders = new Map<string, FolderSurvey>();
  let folder = emptySurvey();
  for (const line of text.split('\n')) {
    const kind = line[0];
    if (kind === '@') {
      folder = folders.get(line.slice(1)) ?? emptySurvey();
      folders.set(line.slice(1), folder);
    }
    const file = parseLine(line.slice(1));
    if (!file) continue;
    if (kind === '=') folder.asListed.push(file);
    else if (kind === '+') folder.unlisted.push(file);
    else if (kind === '-') folder.outdated.push(file);
    else if (kind === '^') folder.outside.push(file);
    else if (kind === '.') folder.own.set(file.path, file);
  }
  return folders;
}

function plainComplaint(line: string): string {
  return line.replace(/^(find|stat): /, '').replaceAll('/./', '/');
}
