import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { messageOf, SortieError, usageError } from '../../errors.ts';
import resolver from './resolve.py?raw';

export const CONFIG_PY = 'maester/config.py';

export interface Request {
  /** Each has the flags, and the config file's values as JSON. */
  runs: { args: string[]; file: string }[];
  /** What stands between the braces of the template's fields. */
  fields: string[];
  help: boolean;
}

export interface Reply {
  /** Dotted. */
  keys: string[];
  /** The variables without the prefix that config.py would have read. */
  ignored: string[];
  help: string;
  /** One for each run. */
  results: (Resolved | Refusal)[];
}

export interface Resolved {
  configJson: string;
  /** Those of `configJson`, with `dry_run` and `validate_only`. */
  values: Record<string, unknown>;
  /** Lacks the fields that name no key. */
  fields: Record<string, string>;
}

export type Refusal =
  | { refusal: 'flags' | 'unparsed'; detail: string }
  | { refusal: 'invalid' | 'unwritable'; faults: { path: string[]; type: string; message: string }[] };

export interface Checkout {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Gets what config.py and its imports have printed. */
  onOutput?(stdout: string, stderr: string): void;
}

interface Failure {
  failure: 'library' | 'module' | 'raised';
  python: string;
  detail?: string;
}

const ACTIVATE = 'Activate the environment in which `python submit.py` works, or put `uv run` before this command.';

/** Runs the checkout's config.py, which is the user's code: the caller must have their consent. */
export function askConfigClass(request: Request, checkout: Checkout): Reply {
  // The reply shares stdout with whatever config.py prints, as a wrapper for a container may pass on no other stream.
  const mark = randomUUID();
  const { stdout, stderr, status, signal } = runPython(programFor(request, mark), checkout);
  if (signal === 'SIGINT') throw new SortieError('interrupted', 'Interrupted. Nothing was submitted.');
  const [before = '', json, after = ''] = stdout.split(mark);
  if (json === undefined) {
    const said = `${stdout}${stderr}`.trim();
    const message = `maester: python ended with ${signal ?? status} before it had read ${CONFIG_PY}.`;
    throw usageError(said ? `${message}\n${said}` : message, ACTIVATE);
  }
  checkout.onOutput?.(before + after, stderr);
  const reply: Reply | Failure = JSON.parse(json);
  if ('failure' in reply) throw failureOf(reply, checkout.cwd);
  return reply;
}

export function notTheRoot(folder: string, missing: string): SortieError {
  return usageError(`maester: ${folder} has no ${missing}.`, "Run this from the root of maester's repository.");
}

/** Any Python can run this much, so that the system's own is told from the user's by what it lacks. */
function programFor(request: Request, mark: string): string {
  // A JSON string is a Python string too.
  const literal = JSON.stringify;
  return `# coding: utf-8
import json, sys
try:
    from pydantic_settings import CliSettingsSource, SettingsError
except ImportError:
    reply = {"failure": "library", "python": sys.executable}
else:
    exec(compile(${literal(resolver)}, "<sortie>", "exec"))
    reply = answer(json.loads(${literal(JSON.stringify(request))}))
sys.__stdout__.write("${mark}" + json.dumps(reply) + "${mark}")
sys.__stdout__.flush()
`;
}

function runPython(input: string, { cwd, env }: Checkout) {
  const run = (name: string) => spawnSync(name, ['-'], { cwd, env, input, encoding: 'utf8', maxBuffer: Infinity });
  const first = run('python');
  // Where there is no `python`, people type `python3 submit.py`.
  const ended = first.pid ? first : run('python3');
  if (ended.pid) return ended;
  throw usageError(`maester: Cannot start python, which reads ${CONFIG_PY}: ${messageOf(first.error)}.`, ACTIVATE);
}

function failureOf({ failure, python, detail }: Failure, folder: string): SortieError {
  if (failure === 'library')
    return usageError(`maester: ${python} lacks pydantic-settings 2.4 or newer, which reads ${CONFIG_PY}.`, ACTIVATE);
  if (failure === 'raised') return usageError(`maester: ${CONFIG_PY} failed:\n${detail}`, 'Correct that file.');
  if (detail === 'maester' || detail === 'maester.config') return notTheRoot(folder, CONFIG_PY);
  return usageError(`maester: ${python} lacks ${detail}, which ${CONFIG_PY} imports.`, ACTIVATE);
}
