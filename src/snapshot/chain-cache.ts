import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { unlessFailing, writeAtomically } from '../system/files.ts';
import { type Chain, EMPTY_CHAIN, type PackedFile } from './chain.ts';
import { chainsFolder, isStored } from './store.ts';

/**
 * A cache file holds, in order: a CRC of all that follows; the format's version; the number of files; padding; six
 * doubles for each file; and the rest as JSON. Parsing those numbers from text would take several times as long.
 */
const VERSION = 1;
const OFFSET = { crc: 0, version: 4, count: 8, numbers: 16 };
const NUMBERS_PER_FILE = 6;

export const CHAIN_SUFFIX = '.chain';

interface Rest extends Pick<Chain, 'layers' | 'dead'> {
  folder: string;
  paths: string[];
  /** By the file's index. */
  digests: Record<number, string>;
}

/**
 * Where one project's chain is kept between runs. Snapshots with the ignored files have a chain of their own:
 * in a shared one, those files would ride in the older packs of jobs that did not ask for them.
 */
export class ChainCache {
  readonly lockPath: string;
  private readonly path: string;
  private last: { bytes: Buffer; chain: Chain } | undefined;

  constructor(
    private readonly home: string,
    private readonly folder: string,
    withIgnored = false,
  ) {
    const name = createHash('sha256').update(folder).digest('hex').slice(0, 32);
    const stem = join(chainsFolder(home), withIgnored ? `${name}-all` : name);
    this.path = stem + CHAIN_SUFFIX;
    this.lockPath = `${stem}.lock`;
  }

  /** Gives the same object for as long as the file is the same. A damaged cache, or one that lost a pack, is empty. */
  read(): Chain {
    const bytes = unlessFailing(() => readFileSync(this.path));
    if (!bytes) return EMPTY_CHAIN;
    if (!this.last?.bytes.equals(bytes)) this.last = { bytes, chain: decode(bytes)?.chain ?? EMPTY_CHAIN };
    const { chain } = this.last;
    return chain.layers.flat().every((pack) => isStored(this.home, pack)) ? chain : EMPTY_CHAIN;
  }

  write(chain: Chain): void {
    writeAtomically(this.path, encode(this.folder, chain));
  }
}

/** Gives `undefined` for a file that is missing, damaged or of another version. */
export function readChainFile(path: string): { folder: string; chain: Chain } | undefined {
  const bytes = unlessFailing(() => readFileSync(path));
  return bytes && decode(bytes);
}

function encode(folder: string, { layers, files, dead }: Chain): Buffer {
  const numbers = new Float64Array(files.length * NUMBERS_PER_FILE);
  const rest: Rest = { folder, layers, dead, paths: files.map((file) => file.path), digests: {} };
  files.forEach((file, index) => {
    let at = index * NUMBERS_PER_FILE;
    numbers[at++] = file.size;
    numbers[at++] = file.mtimeMs;
    numbers[at++] = file.ctimeMs;
    numbers[at++] = file.ino;
    numbers[at++] = file.mode;
    numbers[at] = file.layer;
    if (file.digest) rest.digests[index] = file.digest;
  });
  const bytes = Buffer.concat([
    Buffer.alloc(OFFSET.numbers),
    Buffer.from(numbers.buffer),
    Buffer.from(JSON.stringify(rest)),
  ]);
  bytes.writeUInt32LE(VERSION, OFFSET.version);
  bytes.writeUInt32LE(files.length, OFFSET.count);
  bytes.writeUInt32LE(crc32(bytes.subarray(OFFSET.version)), OFFSET.crc);
  return bytes;
}

function decode(bytes: Buffer): { folder: string; chain: Chain } | undefined {
  if (bytes.length < OFFSET.numbers || bytes.readUInt32LE(OFFSET.version) !== VERSION) return undefined;
  if (bytes.readUInt32LE(OFFSET.crc) !== crc32(bytes.subarray(OFFSET.version))) return undefined;
  const numbers = new Float64Array(bytes.readUInt32LE(OFFSET.count) * NUMBERS_PER_FILE);
  const restOffset = OFFSET.numbers + bytes.copy(Buffer.from(numbers.buffer), 0, OFFSET.numbers);
  const { folder, layers, dead, paths, digests } = JSON.parse(bytes.toString('utf8', restOffset)) as Rest;
  const files = paths.map((path, index): PackedFile => {
    let at = index * NUMBERS_PER_FILE;
    return {
      path,
      size: numbers[at++] as number,
      mtimeMs: numbers[at++] as number,
      ctimeMs: numbers[at++] as number,
      ino: numbers[at++] as number,
      mode: numbers[at++] as number,
      layer: numbers[at] as number,
      digest: digests[index],
    };
  });
  return { folder, chain: { layers, files, dead } };
}
