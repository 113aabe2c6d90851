import { usageError } from '../../errors.ts';
import type { RootAccess } from '../../model/root-access.ts';
import type { Run } from '../../model/run.ts';
import { FOLDER_FORMAT } from '../../runner/job-files.ts';
import shellFunctions from '../../runner/shell-functions.sh?raw';
import { assignments, expandingWord, quote, variablesIn } from '../../text/shell-words.ts';
import { ask, compact, type Section, type Shell } from '../../transport/shell.ts';
import lib from './lib.sh?raw';
import login from './login.sh?raw';
import loginScan from './login-scan.awk?raw';
import loginStep from './login-step.sh?raw';

const LOGIN =
  assignments({ login_step: compact(shellFunctions + loginStep), login_scan: compact(loginScan) }) + compact(login);

/** A cluster's root folder, and the way to it. */
export interface Root {
  /** The cluster's name, for messages. */
  cluster: string;
  /** As configured: `~` and `$NAME` expand on the cluster. */
  template: string;
  loginSetup?: string;
  /** Who may enter it; by default its owner. A `volume` is left as it is, as pods of several uids use it. */
  access?: RootAccess | 'volume';
  /** What tells this root from others in the client's caches. */
  identity: string;
  /** Whether it lasts only as long as one pod, so that nothing about it is worth remembering. */
  isFleeting?: boolean;
  /** The client's state folder. */
  home: string;
  lagSeconds: number;
  shell(): Promise<Shell>;
}

export type RootPlace = Pick<Root, 'template' | 'loginSetup' | 'access'>;

type Variables = Parameters<typeof assignments>[0];

export async function askRoot(root: Root, script: string, signal?: AbortSignal): Promise<Section[]> {
  return ask(await root.shell(), { script, signal });
}

/** A script with the shared functions, these variables, and `$root`: the job's own if it has one by now. */
export function rootScript(root: RootPlace, job: Pick<Run, 'placement'> | undefined, variables: Variables): string {
  const known = job?.placement?.root;
  const common = assignments({
    format: FOLDER_FORMAT,
    login_setup: root.loginSetup,
    access: root.access ?? 'owner',
    ...variables,
  });
  return `${common}${compact(lib)}${LOGIN}${known ? `root=${quote(known)}\n` : expandedAssignment('root', root.template)}`;
}

/** As `rootScript`, for a script that has no use for the root, and so must not fail on its variables. */
export function rootlessScript(root: RootPlace, variables: Variables = {}): string {
  return rootScript(root, { placement: { nativeId: '', root: '/' } }, variables);
}

/** A shell word for a job's root, in a `rootScript` that is about several jobs. */
export function rootWord({ placement }: Pick<Run, 'placement'>): string {
  return placement?.root ? quote(placement.root) : '"$root"';
}

/** Sets a variable to a configured path, or fails with the name that is missing. */
export function expandedAssignment(name: string, template: string | undefined): string {
  if (template?.includes('\n')) throw usageError(`${name} holds a line break.`, 'Use a path without one.');
  return `need_variables ${variablesIn(template ?? '').join(' ')}\n${name}=${expandingWord(template ?? '')}\n`;
}
