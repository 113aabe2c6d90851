import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readAnswer } from '../../../src/backends/batch/answers.ts';
import { acceptedIn, lookalikeWarnings, parseGpuTypes, setbackIn } from '../../../src/backends/batch/slurm/answers.ts';

function answer(status, stdout, stderr = '') {
  return readAnswer({ submitCommand: 'sbatch', acceptedIn, setbackIn }, [
    { name: 'messages', words: [], text: stderr },
    { name: 'answer', words: [`${status}`], text: stdout },
    { name: 'ownsite', words: ['own'], text: '' },
  ]);
}

test('B1 B2 one id line is found among any chatter', () => {
  const chatter = fc.array(
    fc.tuple(fc.constantFrom('lua: ', 'error: job ', '1 '), fc.string()).map((parts) => `${parts.join('')}.`),
  );
  const site = fc.constantFrom(undefined, 'own', 'far');
  const property = fc.property(chatter, chatter, fc.nat(), site, fc.boolean(), (before, after, id, name, long) => {
    const line = long
      ? `Submitted batch job ${id}${name ? ` on cluster ${name}` : ''}`
      : `${id}${name ? `;${name}` : ''}`;
    expect(
      answer(0, [...before, line, ...after].join('\r\n'), 'sbatch: error: Socket timed out, retrying\n77'),
    ).toMatchObject({
      kind: 'accepted',
      nativeId: `${id}`,
      site: name === 'far' ? name : undefined,
    });
  });
  fc.assert(property, { seed: 3 });
});

test.each([
  [0, '', ''],
  [0, '12\n13', ''],
  [1, '12', 'the wrapper failed'],
  [137, '', ''],
  [1, '', 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation\nSee the wiki.'],
  [1, '', 'sbatch: error: Batch job submission failed: Zero Bytes were transmitted or received'],
  [1, '', 'sbatch: error: Batch job submission failed: Unable to contact slurm controller (receive failure)'],
  [1, '', 'sbatch: error: Batch job submission failed: Message send failure'],
])('B3 status %i with %j and %j is unclear', (status, stdout, stderr) => {
  expect(answer(status, stdout, stderr).kind).toBe('unclear');
});

test.each([
  'sbatch: error: Batch job submission failed: Invalid partition name specified',
  'sbatch: error: Batch job submission failed: Unable to contact slurm controller (connect failure)',
  'sbatch: error: To receive GPUs, send a request to the help desk',
])('B6 %j is a refusal, in the same words', (message) => {
  expect(answer(1, '', `${message}\n`)).toMatchObject({ kind: 'refused', message });
});

test('B5 only names that Slurm ignores are warned of', () => {
  expect(lookalikeWarnings(['SBATCH_ACCOUNT', 'SBATCH_TIME', 'constructor'])).toEqual([
    'SBATCH_TIME is set, but Slurm does not read it. Use --time.',
  ]);
});

test('T8 GPU types are read from each form of gres', () => {
  const column = '(null)\ngpu:4(S:0-1)\ngpu:H100:8(S:0,1),shard:H100:16\ntmp:100G,gpu:a100_1g.10gb:7\ngpu:H100:4\n';
  expect(parseGpuTypes(column)).toEqual(['H100', 'a100_1g.10gb']);
});
