import { createHash, randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { commandLinesWith } from '../support/processes.ts';
import { pathsIn } from '../support/tree.ts';
import { GATE, sh } from './jobs.ts';

/** An awkward value, and a word of it that nothing else on the machine holds. */
export function newSecret() {
  const word = randomBytes(12).toString('hex');
  return { word, value: `${word} 'single' "double" # $HOME \`id\` \\n é\nsecond line\n\n` };
}

/** Shell text that prints a digest of each variable, so that the log holds no secret. */
export const printDigests = (...names) => names.map((name) => `printf %s "$${name}" | sha256sum`).join('; ');
export const digests = (...values) =>
  values.map((value) => `${createHash('sha256').update(value).digest('hex')}  -\n`).join('');

function filesWith(word, folder) {
  return pathsIn(folder).filter((path) => readFileSync(join(folder, path)).includes(word));
}

/** `requestOf(job)` gives all that the scheduler was told about a running job. `name` is for a stored secret. */
export function secrets(it, requestOf, name = 'tokens') {
  it('secrets arrive whole, and show nowhere', async ({ world, expect }) => {
    const { word, value } = newSecret();
    const binary = Buffer.concat([Buffer.from(word), Buffer.of(0, 255)]);
    const quoted = value.replace(/[\\"]/g, '\\$&');
    world.write({ '.env': `DOT="${quoted}"\nUNLISTED=${word}\n`, 'key.pem': value, 'key.bin': binary, code: '' });
    const files = ['--secret-file', 'PLAIN=key.pem', '--secret-file', 'CODED=base64:key.bin'];
    const line = `${printDigests('AMBIENT', 'PASSED', 'DOT', 'PLAIN', 'CODED', 'UNLISTED')}; ls -A; echo >made; ${GATE}`;
    const args = ['--secret', 'AMBIENT', '-e', 'PASSED', '--secret', 'DOT', ...files, ...sh(line)];
    const options = { env: { AMBIENT: value, PASSED: value } };

    const dry = await world.sortie(['run', '--dry-run', ...args], options);
    const job = await world.json(['run', '-d', ...args], options);
    await world.prints(job.id, 'code\n');
    expect(commandLinesWith(word)).toEqual([]);
    const request = await requestOf(job);
    await world.sortie(['exec', job.id, '--', 'touch', 'gate']);
    const waited = await world.sortie(['wait', '--json', job.id]);

    expect([dry.code, waited.code]).toEqual([0, 0]);
    const log = `${digests(value, value, value, value, binary.toString('base64'), '')}code\n`;
    expect(world.output(job.id, 'sortie.log')).toBe(log);
    expect(world.outputs(job.id)).toEqual(['made']);
    for (const form of [word, Buffer.from(word).toString('base64')]) {
      expect(JSON.stringify([dry, job, request, waited])).not.toContain(form);
      expect(filesWith(form, world.home)).toEqual([]);
    }
  });

  it('a stored secret has just the listed keys, and is refreshed', async ({ world, expect }) => {
    const [first, second] = [newSecret().value, newSecret().value];
    const job = ['run', '--secrets-from', name, ...sh(printDigests('A', 'B', 'C'))];
    expect(await world.sortie(job)).toMatchObject({ code: 2, stderr: expect.stringContaining('sortie secret sync') });
    const missing = await world.sortie(['run', '--secret', 'NOT_SET', '--', 'true']);
    expect(missing).toMatchObject({ code: 2, stderr: expect.stringContaining('NOT_SET') });
    expect(await world.json(['ls', '--all'])).toEqual([]);

    world.write({ '.env': 'B=b\nC=c\n' });
    const sync = (A, ...keys) => world.sortie(['secret', 'sync', '--json', name, ...keys], { env: { A } });
    expect(JSON.parse((await sync(first, 'A', 'B')).stdout)).toMatchObject({ name, keys: ['A', 'B'] });
    expect((await world.sortie(job)).stdout).toBe(digests(first, 'b', ''));
    await sync(second, 'A');
    expect((await world.sortie(job)).stdout).toBe(digests(second, '', ''));
  });
}
