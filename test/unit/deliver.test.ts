import { Context } from '../../src/engine/context.ts';
import { deliver } from '../../src/engine/admit/deliver.ts';
import { test } from '../support/folder.ts';

const FULL = Object.assign(new Error('no space left on device'), { code: 'ENOSPC', syscall: 'write' });

function submitting(folder) {
  const context = new Context({ env: { SORTIE_HOME: folder }, cwd: folder });
  const record = {
    ...{ id: 'job', project: folder, submittedAt: new Date().toISOString(), cluster: { type: 'slurm', name: 'a' } },
    spec: { name: 'job', command: { kind: 'shell', line: 'true' }, links: {}, outputs: [], limits: {} },
    status: { state: 'submitting', attempt: 1 },
  };
  context.ledger.add(record);
  return { context, record };
}

test.for([
  ['has started is adopted', async () => ({ nativeId: '7' }), { state: 'queued' }],
  ['is withdrawn never ran', async () => undefined, { state: 'failed', reason: 'rejected' }],
  ['cannot be withdrawn stays open', () => Promise.reject(new Error('cut')), { state: 'submitting' }],
])('when this disk fills during a submission, a job that %s', async ([, answer, status], { folder, expect }) => {
  const { context, record } = submitting(folder);
  let withdrawals = 0;
  const withdraw = () => ++withdrawals && answer();
  const backend = { scheduler: { plan: () => ({ text: '' }), submit: () => Promise.reject(FULL), withdraw } };
  await deliver(context, backend, record, {}).catch((error) => expect(error.message).toContain(FULL.message));
  expect([withdrawals, context.ledger.reread(record).status]).toMatchObject([1, status]);
});

test('a job that is accepted but cannot be noted is named, and stays open', async ({ folder, expect }) => {
  const { context, record } = submitting(folder);
  const submit = async () => {
    context.ledger.update = () => Promise.reject(FULL);
    return { nativeId: '7' };
  };
  await expect(
    deliver(context, { scheduler: { plan: () => ({ text: '' }), submit } }, record, {}),
  ).rejects.toMatchObject({
    kind: 'storage',
    message: `a has accepted job, but this machine could not note that: ${FULL.message}`,
  });
  expect(context.ledger.open().map(({ id }) => id)).toEqual(['job']);
});
