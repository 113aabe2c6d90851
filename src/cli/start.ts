// Runs the command's bundle from V8's code cache. Compiling it afresh would take a third of a short command's time.

import { lstatSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';
import { makeFolder, ownTemporaryFolder } from '../system/folders.ts';
import { lazy } from '../text/lazy.ts';

/** The bundle's digest, which the build fills in. V8 itself compares only the length of the source. */
declare const BUILD: string;
const CHECKSUM_BYTES = 4;
const KEPT_MS = 7 * 86_400_000;
/** Each takes milliseconds to load. Only named imports of these work, as the stand-in lists no keys. */
const SLOW_MODULE = /^node:(child_process|crypto|net|readline|stream|tls|tty|fs\/promises|stream\/\w+)$/;

/** Gives the bundle's exports. A cache holds the functions that have run, so each `verb` has its own. */
export function load(verb = '', mayWrite = true): unknown {
  const filename = join(import.meta.dirname, 'main.js');
  const folder = cacheFolder(mayWrite);
  const name = `${BUILD}-${process.versions.v8}-${process.arch}-${/^[a-z]{1,10}$/.test(verb) ? verb : ''}`;
  const cachedData = folder && attempt(() => intact(readFileSync(join(folder, name))));
  const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData: cachedData || undefined });
  if (folder && mayWrite && (!cachedData || script.cachedDataRejected))
    process.once('exit', (code) => code === 2 || attempt(() => save(folder, name, script.createCachedData())));
  const module = { exports: {} };
  script.runInThisContext()(module, module.exports, requireWhenUsed, import.meta.dirname);
  return module.exports;
}

function requireWhenUsed(name: string): unknown {
  if (!SLOW_MODULE.test(name)) return require(name);
  const loaded = lazy(() => require(name));
  return new Proxy({}, { get: (_, key) => loaded()[key] });
}

/** What is in it is run, so nobody else may be able to write there. */
function cacheFolder(mayWrite: boolean): string | undefined {
  const own = attempt(() => ownTemporaryFolder(mayWrite));
  return own?.isPrivate ? join(own.path, 'code') : undefined;
}

/** V8 does not check a cache, and crashes on a damaged one. */
function intact(stored: Buffer): Buffer | undefined {
  const data = stored.subarray(0, -CHECKSUM_BYTES);
  return crc32(data) === stored.readUInt32LE(data.length) ? data : undefined;
}

function save(folder: string, name: string, data: Buffer): void {
  makeFolder(folder);
  for (const old of readdirSync(folder).map((each) => join(folder, each)))
    attempt(() => Date.now() - lstatSync(old).mtimeMs > KEPT_MS && rmSync(old));
  const draft = join(folder, `${name}.${process.pid}`);
  try {
    const checksum = Buffer.alloc(CHECKSUM_BYTES);
    checksum.writeUInt32LE(crc32(data));
    writeFileSync(draft, Buffer.concat([data, checksum]));
    renameSync(draft, join(folder, name));
  } finally {
    rmSync(draft, { force: true });
  }
}

/** A cache only saves time, so no failure of it counts. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
