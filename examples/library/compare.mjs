// Runs one job for each size, all at once, and reads their results.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { submit, wait } from 'sortie';

const [on = 'local'] = process.argv.slice(2);

async function sumUpTo(size) {
  const { id } = await submit({ on, name: `sum-${size}`, command: ['sh', 'sum.sh', String(size)], time: '5m' });
  const job = await wait(id);
  if (job.state !== 'succeeded') throw new Error(`${id} ended with ${job.exitCode}. See: sortie logs ${id}`);
  return `${size}: ${await readFile(join(job.outputDir, 'sum.txt'), 'utf8')}`;
}

const lines = await Promise.all([10, 100, 1000].map(sumUpTo));
process.stdout.write(lines.join(''));
