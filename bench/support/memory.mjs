import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { createReadStream, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { COMMAND } from './workspace.mjs';

export const DATA_BYTES = 1024 ** 3;
const REPORTER = join(import.meta.dirname, 'report-peak.cjs');

/**
 * A case that measures the peak resident memory of an attached job, beside that of an idle Node.
 * `round(runJob, workspace)` calls `runJob(shellLine, onLog)` once, and checks the folder that it gives.
 */
export function memoryCase(useCluster, round) {
  async function setUp(workspace) {
    await useCluster(workspace);
    return { sortie: () => measureRound(workspace, round), baseline: () => peakOf(workspace, ['node', '-e', '0']) };
  }
  return { unit: 'MB', target: { under: 150 }, rounds: 1, warmUps: 0, setUp };
}

async function measureRound(workspace, round) {
  let peak;
  await round(async (line, onLog) => {
    peak = await peakOf(workspace, [COMMAND, 'run', '--', 'sh', '-ec', line], onLog);
    return JSON.parse((await workspace.sortie(['status', '--json'])).stdout).outputDir;
  }, workspace);
  await workspace.sortie(['gc', '--force']);
  rmSync(join(workspace.project, 'sortie-runs'), { recursive: true });
  return peak;
}

export async function peakOf(workspace, argv, onOutput) {
  const file = join(workspace.root, 'peak');
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(REPORTER)}`, BENCH_PEAK_FILE: file };
  await workspace.run(argv, { onOutput, env });
  return (Number(readFileSync(file, 'utf8')) * 1024) / 1e6;
}

/** The `[digest, path]` pairs of the file `SUMS`, which the job wrote with sha256sum. */
export function sumsIn(outputDir) {
  const lines = readFileSync(join(outputDir, 'SUMS'), 'utf8').trim().split('\n');
  return lines.map((line) => line.split('  '));
}

/** Checks that the files under `folder` have these digests, and add up to all the data. */
export async function verify(folder, sums, total = DATA_BYTES) {
  let bytes = 0;
  for (const [digest, path] of sums) {
    const hash = createHash('sha256');
    for await (const chunk of createReadStream(join(folder, path))) {
      hash.update(chunk);
      bytes += chunk.length;
    }
    assert.equal(hash.digest('hex'), digest, `${path} differs between this machine and the cluster`);
  }
  assert.equal(bytes, total);
}
