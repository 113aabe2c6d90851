import { execFile } from 'node:child_process';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { promisify } from 'node:util';
import { quoteAll } from '../../src/text/shell-words.ts';
import type { SpareAccount } from '../support/exclusive.ts';
import { type Site, test } from '../support/site.ts';
import { testbedEnv } from '../support/testbed.ts';
import { pathsIn } from '../support/tree.ts';
import { until, type World } from '../support/world.ts';
import { comparable, type Result } from './results.ts';
import { FILES, SCRIPTS, type Script } from './scripts.ts';

type Shell = 'bash' | 'zsh' | 'tcsh';

const PATIENCE_MS = 300_000;
const AT_ONCE = 3;

/** The file that a login reads, and the one that only a terminal gets to the end of. */
const START_UP = { bash: ['.bash_profile', '.bashrc'], zsh: ['.zprofile', '.zshrc'], tcsh: ['.login', '.tcshrc'] };

/** Stands in for conda, which the testbed does not have. */
const CONDA = 'conda() { export CONDA_DEFAULT_ENV="$2"; }\n';

const CASES = Object.entries(SCRIPTS).map(([name, script]) => ({ name, path: `${name}.sh`, from: '', ...script }));
type Case = (typeof CASES)[number];

/** Runs every script by sbatch from a terminal and by sortie, and compares what they leave. */
export function differentialTest(host: string, shell: Shell): void {
  const title = `scripts run as under sbatch, on ${host} from ${shell}`;
  test(title, { timeout: 2 * PATIENCE_MS }, async ({ world, spareAccount, siteOn, expect }) => {
    const account = await spareAccount(host, shell);
    writeStartUpFiles(account, shell);
    const site = siteOn(account.alias);
    world.write({ ...FILES, ...Object.fromEntries(CASES.map((one) => [one.path, textOf(one)])) });
    const [expected, actual] = await Promise.all([runBySbatch(world, site), runBySortie(world, site)]);
    for (const [index, { name, status = 0, leaves }] of CASES.entries()) {
      const plain = comparable(expected[index]);
      expect.soft(plain.status, `${name} by sbatch`).toBe(status);
      expect.soft(Object.values(plain.files).join('\n'), `${name} by sbatch`).toContain(leaves);
      expect.soft(comparable(actual[index]), name).toEqual(plain);
    }
  });
}

function writeStartUpFiles(account: SpareAccount, shell: Shell): void {
  const set = (name, value) => (shell === 'tcsh' ? `setenv ${name} ${value}\n` : `export ${name}=${value}\n`);
  const [profile, rc] = START_UP[shell];
  const settings = { FROM_PROFILE: 'profile', SBATCH_PARTITION: 'hidden', CUDA_VISIBLE_DEVICES: '0,1,2,3' };
  const lines = Object.entries(settings).map(([name, value]) => set(name, value));
  account.write(profile, `${lines.join('')}umask 027\n${shell === 'bash' ? '. ~/.bashrc\n' : ''}`);
  const late = set('FROM_TERMINAL', 'terminal') + set('CONDA_EXE', '$HOME/conda/bin/conda');
  const guarded = {
    bash: `case $- in *i*) ;; *) return ;; esac\n${late}`,
    zsh: late,
    tcsh: `if ($?prompt) then\n${late}endif\n`,
  };
  account.write(rc, guarded[shell]);
  account.write('conda/bin/conda', '');
  account.write('conda/etc/profile.d/conda.sh', CONDA);
}

/** Each script first saves its environment. */
function textOf({ interpreter = '/bin/bash', directives = [], body }: Script): string {
  const header = directives.map((line) => (line.startsWith('#') ? line : `#SBATCH ${line}`));
  const saving = `/bin/sh -c 'cat /proc/$$/environ >"$SLURM_SUBMIT_DIR/job$SLURM_ARRAY_TASK_ID.env"'`;
  const first = interpreter.includes('python') ? `import os; os.system(${JSON.stringify(saving)})` : saving;
  return [`#!${interpreter}`, ...header, first, body, ''].join('\n');
}

async function runBySbatch(world: World, site: Site): Promise<Result[]> {
  const lines = CASES.map(({ name, path, from, args = [] }) => {
    cpSync(world.project, site.path(`plain/${name}`), { recursive: true });
    const words = quoteAll([posix.relative(from, path), ...args]);
    return `cd ${site.dir}/plain/${name}/${from}; sbatch --parsable ${words} >${site.dir}/plain/${name}.id\n`;
  });
  site.write('plain/submit', lines.join(''));
  await site.admin(`chown -R ${site.user}: ${site.dir}/plain`);
  const ssh = ['-tt', '-F', testbedEnv.TESTBED_SSH_CONFIG, site.alias];
  const terminal = promisify(execFile)('ssh', ssh, { env: { ...process.env, TERM: 'xterm' } });
  terminal.child.stdin.write(`source ${site.dir}/plain/submit; exit 0\n`);
  await terminal;
  const ids = CASES.map(({ name }) => site.lines(`plain/${name}.id`)[0]);
  const isOver = async () => !(await site.admin(`squeue --all -h -u ${site.user}`));
  await until('the jobs to end', isOver, PATIENCE_MS);
  const ends = readFileSync(join(testbedEnv.TESTBED_STATE, site.host, 'log/jobs'), 'utf8').split('\n');
  return CASES.map(({ name }, index) => {
    const end = ends.findLast((line) => line.startsWith(`JobId=${ids[index]} `)) ?? '';
    const folder = site.path(`plain/${name}`);
    const isWritten = (path) => !sameContent(join(folder, path), join(world.project, path));
    return {
      nativeId: ids[index],
      project: `${site.dir}/plain/${name}`,
      status: Number(/ ExitCode=(\d+):0/.exec(end)?.[1]),
      files: contents(folder, pathsIn(folder).filter(isWritten)),
    };
  });
}

async function runBySortie(world: World, site: Site): Promise<Result[]> {
  const submit = ({ path, from, args = [] }: Case) =>
    world.submit(['--script', posix.relative(from, path), '--', ...args], { cwd: join(world.project, from) });
  world.write({ 'sortie.toml': '' });
  const ids = await inTurns(CASES, submit);
  return inTurns(ids, async (id) => {
    const { nativeId, exitCode, tasks } = await world.json(['wait', id]);
    const paths = world.outputs(id).filter((path) => !(tasks && path.endsWith('/sortie.log')));
    const files = contents(join(world.project, 'sortie-runs', id), paths);
    return { nativeId, project: `${site.dir}/root/jobs/${id}/work`, status: exitCode, files };
  });
}

async function inTurns<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let at = 0; at < items.length; at += AT_ONCE)
    results.push(...(await Promise.all(items.slice(at, at + AT_ONCE).map(work))));
  return results;
}

function contents(folder: string, paths: string[]): Record<string, string> {
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(folder, path), 'latin1')]));
}

function sameContent(path: string, original: string): boolean {
  return existsSync(original) && readFileSync(path).equals(readFileSync(original));
}
