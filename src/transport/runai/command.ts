import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type ErrorKind, SortieError, systemCode } from '../../errors.ts';
import { interrupted } from '../../system/time.ts';

const PATIENCE_MS = 30_000;

/** What a failed call was about. Run:ai documents no exit codes or messages, so this goes by telling words. */
export type Trouble = 'install' | 'login' | 'project' | 'rights' | 'exists' | 'missing' | 'outage' | 'other';

/** The first that fits counts. Failing to reach the login server is an outage, and a late token is none. */
const TROUBLES: [Trouble, RegExp][] = [
  ['outage', /dial tcp|connection (refused|reset)|no such host|tls handshake/i],
  [
    'login',
    /\blog ?in\b|logged in|unauthori[sz]ed|unauthenticated|token.*(expired|invalid|missing)|(expired|invalid).*token|(status|code|http)\W*401\b/i,
  ],
  [
    'outage',
    /timed? ?out|deadline exceeded|\bEOF\b|unavailable|bad gateway|internal server error|(status|code|http)\W*50[0-4]\b/i,
  ],
  ['exists', /already exists/i],
  // A file of the user's own that runai cannot open is no matter for an administrator.
  ['other', /\b(open|mkdir|stat|write|read) \S*\/\S*: permission denied/i],
  ['rights', /forbidden|(status|code|http)\W*403\b|permission|not (authori[sz]ed|allowed)/i],
  ['project', /project \S+ (was )?(not found|does ?n.t exist)|(no such|unknown|invalid|find( the)?) project/i],
  ['missing', /not found|could ?n.t find|does ?n.t exist|no (job|workload|pod)s?\b/i],
];

const KINDS: Partial<Record<Trouble, ErrorKind>> = {
  install: 'usage',
  project: 'usage',
  login: 'login',
  outage: 'unreachable',
};

export class RunaiError extends SortieError {
  readonly trouble: Trouble;

  constructor(trouble: Trouble, message: string, hint?: string) {
    super(KINDS[trouble] ?? 'cluster', message, hint);
    this.trouble = trouble;
  }
}

export function isTrouble(error: unknown, ...troubles: Trouble[]): error is RunaiError {
  return error instanceof RunaiError && troubles.includes(error.trouble);
}

/** Whether runai says so of this workload, and not of a claim or a Secret that it needs. */
export function isTroubleOf(error: unknown, trouble: Trouble, workload: string): boolean {
  return isTrouble(error, trouble) && error.message.split(/[^\w-]+/).includes(workload);
}

export interface RunaiCall {
  signal?: AbortSignal;
  patienceMs?: number;
  onStart?: (pid: number) => void;
}

/** The user's own `runai`. */
export class RunaiCommand {
  constructor(
    readonly cluster: string,
    readonly program: string,
    readonly project: string,
    readonly env: NodeJS.ProcessEnv,
  ) {}

  /** Detached, so that it cannot prompt, and Ctrl-C does not cut a submission in half. */
  start(args: string[]): ChildProcessWithoutNullStreams {
    return spawn(this.program, args, { env: { ...this.env, NO_COLOR: '1' }, detached: true });
  }

  /** Gives what it prints. */
  async run(
    args: string[],
    { signal, patienceMs = PATIENCE_MS, onStart }: RunaiCall = {},
  ): Promise<{ stdout: string; stderr: string }> {
    const child = this.start(args);
    if (child.pid) onStart?.(child.pid);
    const said = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text) => {
        said[name] += text;
      });
    }
    child.stdin.on('error', () => {}).end();
    const limit = AbortSignal.timeout(patienceMs);
    try {
      const [code] = await once(child, 'close', { signal: signal ? AbortSignal.any([signal, limit]) : limit });
      if (code === 0) return said;
      throw code === null
        ? new RunaiError('outage', `${this.cluster}: runai was killed.`)
        : this.failure(said.stderr.trim() || said.stdout);
    } catch (error) {
      child.kill('SIGKILL');
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
      if (signal?.aborted) throw interrupted();
      if (systemCode(error) === 'ENOENT' || systemCode(error) === 'EACCES') throw this.notInstalled();
      throw limit.aborted
        ? new RunaiError('outage', `${this.cluster}: runai gave no answer for ${patienceMs / 1000} s.`)
        : error;
    }
  }

  failure(output: string): RunaiError {
    // After an error it may print its whole usage, which has every telling word in it.
    const said =
      (output.split(/^Usage:/m)[0] ?? '').trim().split('\n').slice(-5).join('\n').slice(-1000) ||
      'it failed without a word';
    const { cluster, project } = this;
    // A job or a project may have a telling word in its name.
    const telling = said.replace(/[\w-]+/g, (word) =>
      word === project || /-[a-z0-9]{6}(-|$)/.test(word) ? 'NAME' : word,
    );
    const trouble = TROUBLES.find(([, words]) => words.test(telling))?.[0] ?? 'other';
    if (trouble === 'login')
      return new RunaiError(trouble, `You are not logged in to ${cluster}: ${said}`, 'Run: runai login');
    if (trouble === 'project')
      return new RunaiError(
        trouble,
        `${cluster} has no project "${project}": ${said}`,
        'Check project. `runai project list` shows yours (in v1, `runai list projects`).',
      );
    if (trouble === 'rights')
      return new RunaiError(
        trouble,
        `You lack the rights in the project ${project}: ${said}`,
        'Ask its administrator for a researcher role.',
      );
    return new RunaiError(trouble, `${cluster}: runai says: ${said}`);
  }

  notInstalled(): RunaiError {
    const hint = 'Get it from your Run:ai web page, or set route = "api" to use a kubeconfig alone.';
    return new RunaiError('install', `${this.program} is not installed.`, hint);
  }
}
