import { bytesFromText } from '../text/bytes.ts';

/** Headers in GNU tar's format, the one that GNU tar, bsdtar and busybox all read with names as plain bytes. */

export const BLOCK_BYTES = 512;
export const END_OF_ARCHIVE = Buffer.alloc(2 * BLOCK_BYTES);

export interface TarEntry {
  /** A folder's ends in a slash. */
  path: string;
  mode: number;
  mtimeSeconds: number;
  /** Zero for a symlink. */
  size: number;
  linkTarget?: Buffer;
}

const FIELD = {
  name: 0,
  mode: 100,
  uid: 108,
  gid: 116,
  size: 124,
  mtime: 136,
  sum: 148,
  type: 156,
  link: 157,
  magic: 257,
  end: 265,
};
const TYPE = { file: 0x30, symlink: 0x32, folder: 0x35, longLink: 0x4b, longName: 0x4c, pax: 0x78 };
const NAME_BYTES = 100;
const LARGEST_OCTAL = 8 ** 11 - 1;
const LONG_FIELD_NAME = Buffer.from('././@LongLink');

const BLANK_HEADER = Buffer.alloc(BLOCK_BYTES);
BLANK_HEADER.write('0000000', FIELD.uid);
BLANK_HEADER.write('0000000', FIELD.gid);
BLANK_HEADER.write('        ', FIELD.sum);
BLANK_HEADER.write('ustar  ', FIELD.magic);

/** The blocks that come before an entry's content. */
export function tarHeader({ path, mode, mtimeSeconds, size, linkTarget }: TarEntry): Buffer {
  const name = bytesFromText(path);
  const type = linkTarget ? TYPE.symlink : path.endsWith('/') ? TYPE.folder : TYPE.file;
  const header = headerBlock(type, name, size, mode, mtimeSeconds, linkTarget);
  const longFields = [...longField(TYPE.longLink, linkTarget), ...longField(TYPE.longName, name)];
  return longFields.length > 0 ? Buffer.concat([...longFields, header]) : header;
}

/** What goes before a header to give its time a fraction of a second. busybox skips it. */
export function tarTime(seconds: number, nanoseconds: string): Buffer {
  if (!Number(nanoseconds)) return END_OF_ARCHIVE.subarray(0, 0);
  const field = ` mtime=${seconds}.${nanoseconds}\n`;
  // A record starts with its own length, which has two digits here.
  const record = Buffer.from(`${field.length + 2}${field}`);
  const header = headerBlock(TYPE.pax, LONG_FIELD_NAME, record.length, 0o644, 0);
  return Buffer.concat([header, record, tarPadding(record.length)]);
}

/** The zeros that fill the last block of content. */
export function tarPadding(size: number): Buffer {
  return END_OF_ARCHIVE.subarray(0, (BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES);
}

/** A name that does not fit in its field comes first, as the content of an entry of its own. */
function longField(type: number, value: Buffer | undefined): Buffer[] {
  if (!value || value.length < NAME_BYTES) return [];
  const size = value.length + 1;
  return [headerBlock(type, LONG_FIELD_NAME, size, 0o644, 0), value, Buffer.of(0), tarPadding(size)];
}

function headerBlock(type: number, name: Buffer, size: number, mode: number, mtime: number, link?: Buffer): Buffer {
  const block = Buffer.allocUnsafe(BLOCK_BYTES);
  block.set(BLANK_HEADER);
  name.copy(block, FIELD.name, 0, NAME_BYTES);
  link?.copy(block, FIELD.link, 0, NAME_BYTES);
  block[FIELD.type] = type;
  writeOctal(block, FIELD.mode, 7, mode);
  writeOctal(block, FIELD.mtime, 11, mtime);
  if (size <= LARGEST_OCTAL) {
    writeOctal(block, FIELD.size, 11, size);
  } else {
    // The top bit of the field says that the number is binary.
    block[FIELD.size] = 0x80;
    block.writeBigUInt64BE(BigInt(size), FIELD.size + 4);
  }
  let sum = 0;
  for (let at = 0; at < FIELD.end; at++) sum += block[at] as number;
  writeOctal(block, FIELD.sum, 6, sum);
  block[FIELD.sum + 6] = 0;
  return block;
}

function writeOctal(block: Buffer, start: number, digits: number, value: number): void {
  for (let at = start + digits - 1, rest = value; at >= start; at--, rest = Math.floor(rest / 8)) {
    block[at] = 0x30 + (rest % 8);
  }
}
