/**
 * File names, arguments and environment values are bytes, and need not be UTF-8. As in Python's "surrogateescape",
 * a byte that is not valid UTF-8 travels in a string as the lone surrogate U+DC80 to U+DCFF.
 */
const ESCAPE_BASE = 0xdc00;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;
/** In Latin-1: a well-formed UTF-8 sequence, or else one stray byte. */
const NOT_ASCII =
  /(?:[\xc2-\xdf]|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|(?:[\xe1-\xec\xee\xef]|\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf])[\x80-\xbf]|[\x80-\xff]/g;

export function textFromBytes(bytes: Buffer): string {
  const text = bytes.toString();
  if (!text.includes('\ufffd')) return text;
  return bytes
    .toString('latin1')
    .replace(NOT_ASCII, (run) =>
      run.length > 1 ? Buffer.from(run, 'latin1').toString() : String.fromCharCode(ESCAPE_BASE + run.charCodeAt(0)),
    );
}

export function bytesFromText(text: string): Buffer {
  if (!ESCAPED_BYTE.test(text)) return Buffer.from(text);
  const parts = text.split(ESCAPED_BYTE);
  return Buffer.concat(
    parts.map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0) - ESCAPE_BASE) : Buffer.from(part))),
  );
}

/** A path for `node:fs`, which needs a Buffer only when the name is not UTF-8. */
export function diskPath(path: string): string | Buffer {
  return ESCAPED_BYTE.test(path) ? bytesFromText(path) : path;
}
