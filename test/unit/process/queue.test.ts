import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import listing from '../../../src/backends/process/gpus.sh?raw';
import type { Machine } from '../../../src/backends/process/machine.ts';
import queue from '../../../src/backends/process/queue.sh?raw';
import { waitingStatus } from '../../../src/backends/process/queue.ts';
import { type Device, ofType } from '../../../src/backends/process/survey.ts';
import tickets from '../../../src/backends/process/tickets.sh?raw';
import type { Run } from '../../../src/model/run.ts';

test.each([
  ['3 0 0', 'resources', 'other jobs hold 3 GPUs'],
  ['0 1 2', 'priority', 'programs outside sortie use 1 GPU, and it is behind 2 jobs'],
])('a job whose turn is "%s" waits for %s', (turn, waitReason, cause) => {
  const status = waitingStatus({ site: 'box' } as Machine, { spec: { gpus: { count: 2 } } } as Run, turn.split(' '));
  expect(status).toMatchObject({ state: 'queued', waitReason, detail: `It waits for 2 GPUs on box: ${cause}.` });
});

test.each(inject('shells'))('%s takes free GPUs, and its ticket counts only while it is locked', (shell) => {
  const folder = mkdtempSync(join(tmpdir(), 'sortie-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const script = `${listing}${tickets}${queue}
    is_wanted() { true; }
    sortie_job=$SORTIE_HOME
    set -- $(list_gpus | cut -d ' ' -f 3)
    (
      await_gpus . 2 "$@" && echo "$CUDA_VISIBLE_DEVICES"
      (join_queue 2 "$@" && ! try_for_gpus 2 "$@" >/dev/null && cat "$sortie_job/turn")
      # dash would not fork for a last subshell, which would then close the first ticket.
      true
    )
    await_gpus . 3 "$@" && echo "$CUDA_VISIBLE_DEVICES" && rm -r "$sortie_ticket"`;
  const [program, ...words] = shell.split(' ');
  const env = {
    PATH: `${join(import.meta.dirname, '../../support/stand-ins')}:${process.env.PATH}`,
    SORTIE_HOME: folder,
  };
  expect(execFileSync(program, [...words, '-c', script], { env, encoding: 'utf8' })).toBe('0,2\n2 1 0\n0,2,3\n');
});

test.each([
  ['a100', 'NVIDIA A100-SXM4-80GB', 'NVIDIA RTX A1000'],
  ['a10', 'NVIDIA A10G', 'NVIDIA A100 80GB PCIe'],
  ['a40', 'NVIDIA A40', 'NVIDIA RTX A4000'],
  ['L4', 'NVIDIA L4', 'NVIDIA L40S'],
  ['h100_80gb', 'NVIDIA H100 80GB HBM3', 'NVIDIA H100 NVL'],
  ['rtx4090', 'NVIDIA GeForce RTX 4090', 'NVIDIA GeForce RTX 3090'],
])('the type %s is an %s, and no %s', (type, name, other) => {
  expect(ofType([{ name }, { name: other }] as Device[], { type, count: 1 })).toEqual([{ name }]);
});
