import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, inject } from 'vitest';
import { test } from '../support/world.ts';

function copyExample(name, world) {
  cpSync(join(import.meta.dirname, '../../examples', name), world.project, { recursive: true });
}

describe.concurrent('the examples on this machine', () => {
  test('hello brings its file home', async ({ world, expect }) => {
    copyExample('hello', world);
    const job = await world.json(['run', '--', 'sh', 'hello.sh']);
    expect(world.output(job.id, 'sortie.log')).toMatch(/^Hello from /);
    expect(world.output(job.id, 'results/squares.txt')).toBe('1 1\n2 4\n3 9\n4 16\n5 25\n');
  });

  test('library reads the outputs of three jobs', async ({ world, expect }) => {
    copyExample('library', world);
    const installed = join(world.root, 'node_modules/sortie');
    mkdirSync(installed, { recursive: true });
    cpSync(inject('dist'), join(installed, 'dist'), { recursive: true });
    writeFileSync(join(installed, 'package.json'), JSON.stringify({ type: 'module', exports: './dist/index.js' }));
    const { stdout } = await promisify(execFile)(process.execPath, ['compare.mjs'], {
      cwd: world.project,
      env: world.env,
    });
    expect(stdout).toBe('10: 55\n100: 5050\n1000: 500500\n');
  });
});
