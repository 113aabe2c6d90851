import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sh } from './jobs.ts';

export function log(it) {
  it('prints only the log on stdout, both streams in order', async ({ world, expect }) => {
    const job = 'echo 1; echo 2 >&2; echo 3 >/dev/stderr; echo 4 >/dev/stdout; cat; printf "no newline"';
    const { code, stdout, stderr } = await world.sortie(['run', ...sh(job)]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: '1\n2\n3\n4\nno newline' });
    expect(stderr).toContain('succeeded');
    expect((await world.sortie(['logs'])).stdout).toBe(stdout);
    expect((await world.json(['logs'])).log).toBe(stdout);
  });

  it('keeps every byte of a long binary log', async ({ world, expect }) => {
    const data = Buffer.from(Array.from({ length: 300_000 }, (_, at) => (at * 7 + (at >> 8)) % 256));
    world.write({ data });
    const job = await world.json(['run', '--', 'cat', 'data']);
    expect(readFileSync(join(job.outputDir, 'sortie.log')).equals(data)).toBe(true);
  });

  it('ends with the command, though a child lives on', async ({ world, expect }) => {
    const run = await world.sortie(['run', ...sh('(trap "" TERM; exec sleep 1000) & echo done; exit 4')]);
    expect(run).toMatchObject({ code: 4, stdout: 'done\n' });
  });
}
