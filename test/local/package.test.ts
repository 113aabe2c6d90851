import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { test } from '../support/world.ts';

const CHECKOUT = join(import.meta.dirname, '../..');
const scratch = mkdtempSync(join(tmpdir(), 'sortie-package-'));
const repository = join(scratch, 'repository');
const gitUrl = `git+${pathToFileURL(repository)}`;
let tarball: string;

/** Packing compiles the whole source, which takes minutes on a busy machine. */
const BUILD_LIMIT_MS = 600_000;

/** A git hook that runs the tests sets variables which would lead git back to the checkout. */
const toolEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_')));

async function run(cwd, [program, ...args], env = toolEnv) {
  return (await promisify(execFile)(program, args, { cwd, env })).stdout;
}

function install(world, ...args) {
  writeFileSync(join(world.root, 'package.json'), '{ "type": "module" }');
  return run(world.root, ['npm', 'install', '--prefer-offline', '--no-audit', ...args]);
}

async function expectToRunAJob(world, command) {
  world.write({ 'job.sh': 'echo 42 > result.txt' });
  const job = JSON.parse(await run(world.project, [command, 'run', '--json', '--', 'sh', 'job.sh'], world.env));
  expect(world.output(job.id, 'result.txt')).toBe('42\n');
}

// Everything is built from a copy of the working tree, so the checkout's own dist/ is left alone.
beforeAll(async () => {
  const listed = await run(CHECKOUT, ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const path of listed.split('\0').filter((path) => path && existsSync(join(CHECKOUT, path)))) {
    cpSync(join(CHECKOUT, path), join(repository, path));
  }
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.org', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '--no-verify', '-m', 'Copy']]) {
    await run(repository, ['git', ...args]);
  }
  symlinkSync(join(CHECKOUT, 'node_modules'), join(repository, 'node_modules'));
  const packed = await run(repository, ['npm', 'pack', '--silent', '--pack-destination', scratch]);
  tarball = join(scratch, packed.trim());
}, BUILD_LIMIT_MS);

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

describe('the packed tarball', () => {
  const installBare = (world, ...args) => install(world, '--offline', '--ignore-scripts', ...args, tarball);

  test('runs a job with no install script, dependency or network', async ({ world }) => {
    await installBare(world, '--global', '--prefix', world.root);
    await expectToRunAJob(world, join(world.root, 'bin/sortie'));
    const manifest = JSON.parse(readFileSync(join(world.root, 'lib/node_modules/sortie/package.json'), 'utf8'));
    expect(Object.keys(manifest).filter((key) => /dependencies$/i.test(key))).toEqual(['devDependencies']);
    expect(Object.keys(manifest.scripts).filter((name) => name.endsWith('install'))).toEqual([]);
  });

  test('runs a job as a library', async ({ world }) => {
    await installBare(world);
    world.write({
      'main.js': `import { submit, wait } from 'sortie';
        const { id } = await submit({ command: 'exit 3' });
        console.log((await wait(id)).exitCode);`,
    });
    expect(await run(world.project, [process.execPath, 'main.js'], world.env)).toBe('3\n');
  });

  test('has types that hold under strict checks', async ({ world }) => {
    await installBare(world);
    mkdirSync(join(world.root, 'node_modules/@types'));
    symlinkSync(join(CHECKOUT, 'node_modules/@types/node'), join(world.root, 'node_modules/@types/node'));
    world.write({
      'main.ts': `import { type Job, SortieError, submit, wait } from 'sortie';
        const job: Job = await submit({ command: ['true'], gpus: 'h100:8' }, { env: { A: 'b' } });
        await wait(job.id, { onLog: (chunk) => void chunk.readUInt8() }).catch((error) => {
          if (error instanceof SortieError && error.kind === 'login') throw error;
        });
        // @ts-expect-error: were the types to decay to any, this would pass
        await submit({ gpu: 1 });`,
    });
    const tsc = [process.execPath, join(CHECKOUT, 'node_modules/typescript/bin/tsc')];
    const flags = ['--strict', '--noEmit', '--module', 'nodenext', '--target', 'es2022', '--skipLibCheck', 'false'];
    const said = await run(world.project, [...tsc, ...flags, 'main.ts']).catch((error) => error.stdout || error);
    expect(said).toBe('');
  });
});

// Each install builds the package, and the second test installs twice.
describe('a git URL', { timeout: 300_000 }, () => {
  test('installs into a project', async ({ world }) => {
    await install(world, gitUrl);
    await expectToRunAJob(world, join(world.root, 'node_modules/.bin/sortie'));
  });

  const slow = test.runIf(process.env.SORTIE_TEST_ALL);
  slow('installs globally with --install-links, and asks for that flag', async ({ world }) => {
    const globally = ['--global', '--prefix', world.root, gitUrl];
    await expect(install(world, ...globally)).rejects.toThrow('add --install-links');
    await install(world, '--install-links', ...globally);
    await expectToRunAJob(world, join(world.root, 'bin/sortie'));
  });
});
