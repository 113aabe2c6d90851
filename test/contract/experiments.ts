import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../support/world.ts';
import { sh } from './jobs.ts';

const statesOf = ({ tasks }) => tasks.map(({ state }) => state);

export function linesIn({ clientPath }, name) {
  const file = join(clientPath, name);
  return existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
}

/** A task that notes its start and end in one file, from which `mostAtOnce` tells how many overlapped. */
export function loggingTask({ path }, work = 'true') {
  return sh(`echo "+ {{n}}" >>${path}/runs; ${work}; echo "- {{n}}" >>${path}/runs`);
}

export function tally(folder) {
  let [now, mostAtOnce] = [0, 0];
  const lines = linesIn(folder, 'runs');
  for (const line of lines) {
    now += line.startsWith('+') ? 1 : -1;
    mostAtOnce = Math.max(mostAtOnce, now);
  }
  const started = lines.filter((line) => line.startsWith('+')).map((line) => Number(line.slice(2)));
  return { mostAtOnce, started: started.sort((a, b) => a - b) };
}

export const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

/** A program that counts to `goal`, one step in each attempt, and saves its count when it is warned. */
export const COUNTER = `count=$(cat count 2>/dev/null || echo 0)
count=$((count + 1))
if [ "$count" -eq "$1" ]; then echo "$count" >count; echo "done at $count in attempt $SORTIE_ATTEMPT"; exit 0; fi
trap 'trap "" USR1 TERM; echo "$count" >count; echo "saved $count"; exit 0' USR1 TERM
echo "at $count"
for _ in 1 2 3; do sleep 300 & wait $!; done
`;

/** What every backend that runs sweeps must do. */
export function sweepCases(it) {
  it('runs each point of a sweep, brings each home, and repeats only the failures', async ({
    world,
    expect,
    target,
  }) => {
    const folder = target.lastingFolder(world);
    const line = `echo "$SORTIE_JOB_ID {{lr}}" $(cat "$SORTIE_PARAMS" code.txt); echo '{"loss": {{lr}}}' >metrics.json; echo own >sortie.log
      [ {{lr}} != 1.0 ] || [ -e ${folder.path}/mended ] || exit 3`;
    world.write({ 'code.txt': 'old' });
    const run = await world.sortie(['run', '--name', 'grid', '--sweep', 'lr=1e-4,1.0,2', ...sh(line)]);
    const job = await world.json(['status']);
    expect([run.code, job.exitCode, statesOf(job)], run.stderr).toEqual([3, 3, ['succeeded', 'failed', 'succeeded']]);
    expect(job.tasks[1]).toMatchObject({ index: 1, params: { lr: 1 }, exitCode: 3 });
    const lines = ['1e-4', '1.0', '2'].map(
      (lr, task) => new RegExp(`^${task}: ${job.id}\\.${task} ${lr} \\{ ?"lr": ?${lr} ?\\} old$`),
    );
    for (const { stdout } of [run, await world.sortie(['logs'])])
      expect(stdout.trimEnd().split('\n').sort()).toEqual(lines.map((pattern) => expect.stringMatching(pattern)));
    expect(world.outputs(job.id)).toEqual(
      [0, 1, 2].flatMap((task) => ['metrics.json', 'sortie.log', 'sortie.log.2'].map((name) => `${task}/${name}`)),
    );
    expect(world.output(job.id, '0/metrics.json')).toBe('{"loss": 1e-4}\n');
    expect((await world.sortie(['logs', 'grid.2'])).stdout).toBe(world.output(job.id, '2/sortie.log'));
    expect((await world.sortie(['wait', `${job.id}.1`])).code).toBe(3);

    writeFileSync(join(folder.clientPath, 'mended'), '');
    world.write({ 'code.txt': 'new' });
    const again = await world.sortie(['rerun', '--failed']);
    expect(again, again.stderr).toMatchObject({ code: 0, stdout: expect.stringMatching(/^0: \S+ 1\.0 .* old\n$/) });
    expect((await world.json(['gc'])).removed).toHaveLength(2);
    expect((await world.sortie(['logs', job.id])).stdout.split('\n')).toHaveLength(4);
  });

  it('cancels one task, running or not, and then the whole sweep', async ({ world, expect, target }) => {
    const folder = target.lastingFolder(world);
    const id = await world.submit([
      '--sweep',
      'n=1..5',
      '--max-parallel',
      '1',
      ...loggingTask(folder, 'echo "in {{n}}"; sleep 300'),
    ]);
    await world.prints(`${id}.0`, 'in 1');
    expect((await world.sortie(['exec', `${id}.0`, ...sh('echo $SORTIE_JOB_ID')])).stdout).toBe(`${id}.0\n`);
    expect(await world.json(['cancel', `${id}.1`])).toMatchObject([{ id: `${id}.1`, state: 'cancelled' }]);
    await world.json(['cancel', `${id}.0`]);
    await world.prints(`${id}.2`, 'in 3');
    const [job] = await world.json(['cancel', id]);
    expect([job.exitCode, statesOf(job)]).toEqual([143, Array(5).fill('cancelled')]);
    expect(tally(folder).started).toEqual([1, 3]);
    await world.json(['wait', id]);
    expect(world.output(id, '2/sortie.log')).toContain('in 3');
  });
}

/** What every backend that keeps a job's folder must do. */
export function folderCases(it) {
  it("works on the node's disk if asked, and keeps what a task wrote from attempt to attempt", async ({
    world,
    expect,
  }) => {
    world.write({ 'src/code.txt': 'code' });
    const line = `case $(pwd -P) in */jobs/*) exit 9 ;; esac; cat src/code.txt >>"src/new
line"; [ "$SORTIE_ATTEMPT" = 2 ] || [ {{n}} = 1 ]`;
    const job = await world.json(['run', '--sweep', 'n=1,2', '--task-folder', 'node', '--retries', '1', ...sh(line)]);
    expect(job.tasks.map(({ state, attempt }) => [state, attempt])).toEqual([
      ['succeeded', 1],
      ['succeeded', 2],
    ]);
    expect([0, 1].map((task) => world.output(job.id, `${task}/src/new\nline`))).toEqual(['code', 'codecode']);
    const heir = await world.sortie(['run', '--from', `${job.id}.1`, ...sh('cat "$SORTIE_FROM"/src/*')]);
    expect(heir.stdout, heir.stderr).toBe('codecode');
  });

  it("keeps the project's files older than a task's own, however long ago it wrote them", async ({ world, expect }) => {
    world.write({ 'ckpt/shipped': '' });
    const line = `: {{n}}; ls -t ckpt >order; TZ=UTC0 touch -t $(TZ=UTC+24 date +%Y%m%d%H%M) ckpt/saved; [ $SORTIE_ATTEMPT = 2 ]`;
    const job = await world.json(['run', '--sweep', 'n=1', '--task-folder', 'node', '--retries', '1', ...sh(line)]);
    expect(world.output(job.id, '0/order')).toBe('saved\nshipped\n');
  });

  it('warns a job before its time limit, and goes on in the same folder with no client', async ({
    world,
    expect,
    target,
  }) => {
    const folder = target.lastingFolder(world);
    world.write({ 'count.sh': COUNTER });
    const line = `sh count.sh 2 && [ "$SORTIE_ATTEMPT" = 2 ] && echo over >${folder.path}/over`;
    const id = await world.submit(['--requeue', '--time', '30s', ...sh(line)]);
    await until('the second attempt', () => linesIn(folder, 'over').length);
    expect(await world.json(['wait', id])).toMatchObject({ state: 'succeeded', attempt: 2 });
    expect(world.output(id, 'sortie.log')).toMatch(
      /^at 1\n(.*\n)?saved 1\n(.*\n)?sortie: attempt 2\ndone at 2 in attempt 2\n$/,
    );
  });

  it('starts a job after another, in reach of its folder, which gc then spares', async ({ world, expect, target }) => {
    const folder = target.lastingFolder(world);
    const gate = (name) => `until [ -e ${folder.path}/${name} ]; do sleep 0.2; done`;
    const first = await world.submit(sh(`${gate('go')}; echo weights >model`));
    const second = await world.submit([
      '--after',
      first,
      '--from',
      first,
      ...sh(`cat "$SORTIE_FROM/model"; ${gate('on')}; exit 1`),
    ]);
    const third = await world.submit(['--after', second, ...sh('echo ran')]);
    const fourth = await world.submit(['--after-any', second, ...sh('echo ran')]);
    expect((await world.json(['status', second])).state).toBe('queued');
    writeFileSync(join(folder.clientPath, 'go'), '');
    await world.json(['wait', first]);
    await world.prints(second, 'weights');
    expect((await world.json(['gc', '--force', first])).kept).toMatchObject([{ why: expect.stringContaining(second) }]);
    writeFileSync(join(folder.clientPath, 'on'), '');
    expect(await world.json(['wait', third])).toMatchObject({
      state: 'failed',
      reason: 'dependency',
      exitCode: 125,
      startedAt: null,
    });
    expect(await world.json(['wait', fourth])).toMatchObject({ state: 'succeeded' });
    expect((await world.sortie(['run', '--after', second, '--', 'true'])).code).toBe(125);
    expect((await world.json(['gc', first])).removed).toHaveLength(1);
  });
}
