import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, inject, test } from 'vitest';
import { textFromBytes } from '../../src/text/bytes.ts';
import { quote } from '../../src/text/shell-words.ts';
import { encodeScript, FrameReader, LOGIN_LINE } from '../../src/transport/frames.ts';
import { localShell } from '../../src/transport/local.ts';
import { ask } from '../../src/transport/shell.ts';

const TOKEN = '0123456789abcdef01';
const shell = localShell('here', process.env);
const bytes = (min = 0) => fc.array(fc.integer({ min, max: 255 }), { size: 'medium' }).map((list) => Buffer.from(list));
const nearMark = fc
  .nat(TOKEN.length - 1)
  .map((length) => Buffer.from(`\x1e${TOKEN.slice(0, length)}\n`.slice(0, length + 1 + (length % 2))));
const data = fc.array(fc.oneof(bytes(), nearMark)).map((pieces) => Buffer.concat(pieces));

test('S1 any chunking gives the same data and marks', () => {
  const sections = fc.array(fc.tuple(data, fc.array(fc.stringMatching(/^\w+$/), { minLength: 1 })), { minLength: 1 });
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  const property = fc.property(sections, sizes, (sent, chunkSizes) => {
    const stream = Buffer.concat(
      sent.flatMap(([text, words]) => [text, Buffer.from(`\x1e${TOKEN}${words.join(' ')}\n`)]),
    );
    const reader = new FrameReader(TOKEN);
    const received = [];
    let pending = [];
    for (let at = 0, turn = 0; at < stream.length; turn++) {
      const chunk = stream.subarray(at, at + chunkSizes[turn % chunkSizes.length]);
      at += chunk.length;
      for (const part of reader.read(chunk)) {
        if ('data' in part) pending.push(part.data);
        else {
          received.push([Buffer.concat(pending).toString('hex'), part.mark]);
          pending = [];
        }
      }
    }
    expect(received).toEqual(sent.map(([text, words]) => [text.toString('hex'), words]));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('S2 any bytes of a script and of its input arrive, behind three lines of ASCII', async () => {
  const property = fc.asyncProperty(bytes(1), data, async (word, input) => {
    const script = `mark word; printf %s ${quote(textFromBytes(word))}; mark input; cat`;
    expect(encodeScript(script, TOKEN)).toMatch(/^\n*([ -~]+\n){2}[ -~]+$/);
    const reply = await ask(shell, { script, input: () => [input] });
    expect(reply.map(({ text }) => text)).toEqual([word, input].map(textFromBytes));
  });
  await fc.assert(property, { seed: 2, numRuns: 60 });
});

test.each(inject('shells'))('%s runs a script of many blocks once it is whole, and leaves its input', (name) => {
  const sent = encodeScript(`echo ran; cat\n# ${'x'.repeat(300_000)}`, TOKEN);
  const run = (input) => spawnSync('sh', ['-c', LOGIN_LINE.replace('sh', name)], { input, encoding: 'utf8' });
  expect(run(`${sent}input`).stdout).toContain('ran\ninput\x1e');
  expect(run(sent.slice(0, -1))).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('cut short') });
});

test('S1 text on stderr is no failure, and a failure gives its cause and fix', async () => {
  expect(await ask(shell, { script: 'echo noise >&2; mark ok' })).toEqual([{ name: 'ok', words: [], text: '' }]);
  await expect(ask(shell, { script: 'printf "full\\nfix: Tidy." >&2; exit 1' })).rejects.toMatchObject({
    kind: 'cluster',
    message: 'here: full',
    hint: 'Tidy.',
  });
});

test('T4 a reply that is cut short, or falls silent, is no answer', async () => {
  for (const call of [{ script: 'mark rows; kill -KILL $$' }, { script: 'mark rows; sleep 60', patienceMs: 50 }]) {
    await expect(ask(shell, call)).rejects.toMatchObject({ kind: 'unreachable', begun: true });
  }
});
