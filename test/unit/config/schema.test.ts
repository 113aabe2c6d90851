import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { parse } from 'smol-toml';
import { expect, inject, test } from 'vitest';
import { JOB_KEYS } from '../../../src/config/job-keys.ts';
import { Input } from '../../../src/text/input.ts';

const CHECKOUT = join(import.meta.dirname, '../../..');
const schema = JSON.parse(readFileSync(join(inject('dist'), 'sortie.schema.json'), 'utf8'));
const validate = new Ajv({ strictTypes: false }).compile(schema);

test('every configuration in the manual and the examples meets the schema', () => {
  const filesIn = (folder, ending) =>
    readdirSync(join(CHECKOUT, folder), { recursive: true })
      .filter((name) => name.endsWith(ending))
      .map((name) => readFileSync(join(CHECKOUT, folder, name), 'utf8'));
  const blocks = filesIn('docs', '.md').flatMap((page) =>
    [...page.matchAll(/```toml\n(.*?)```/gs)].map(([, text]) => text),
  );
  const configs = [...blocks, ...filesIn('examples', 'sortie.toml')].filter((text) =>
    /^\[(clusters|jobs|defaults)/.test(text),
  );
  expect(configs.length).toBeGreaterThan(8);
  expect(configs.filter((text) => !validate(parse(text)))).toEqual([]);
});

test('the schema takes each list and table that a job key takes', () => {
  const values = [
    ['a'],
    ['/a'],
    [80],
    ['--nice'],
    ['k=1,2'],
    [{ k: [1] }],
    { A: 'b' },
    { A: '/b' },
    { '/a': { size: '1G' } },
  ];
  values.push({ run: 'a', files: ['b'] }, { A: { file: 'a', base64: true } });
  const isRead = (read, value) => {
    try {
      read(new Input(value, { folder: '/', env: {}, describe: String }));
      return true;
    } catch {
      return false;
    }
  };
  const taken = Object.entries(JOB_KEYS).flatMap(([key, { read }]) =>
    values.filter((value) => isRead(read, value)).map((value) => ({ [key]: value })),
  );
  expect(taken.length).toBeGreaterThan(50);
  expect(taken.filter((job) => !validate({ jobs: { job } }))).toEqual([]);
});

test.each([
  'gpus = 1',
  '[jobs.a]\ngpu = 1',
  '[jobs.a]\nsync = "rsync"',
  '[jobs.a]\ngpus = [1]',
  '[defaults]\nrun = "true"',
  '[clusters.a]\ntype = "slurm"\nnamespace = "b"',
])('the schema refuses %j', (text) => {
  expect(validate(parse(text))).toBe(false);
});

test('the schema explains every key', () => {
  const keys = { ...schema.properties.clusters.additionalProperties.properties, ...schema.definitions };
  expect(Object.keys(keys).filter((key) => !keys[key].description)).toEqual([]);
});
