/**
 * File names, arguments and environment values are bytes, and need not be UTF-8. As in Python's "surrogateescape",
 * a byte that is not valid UTF-8 travels in a string as the lone surrogate U+DC80 to U+DCFF.
 */
const ESCAPE_BASE = 0xdc00;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;

export function textFromBytes(bytes: Buffer): string {
  const text = bytes.toString();
  if (!text.includes('\ufffd')) return text;
  let escaped = '';
  for (let at = 0; at < bytes.length; ) {
    const lead = bytes[at] as number;
    const sequence = bytes.subarray(at, at + (lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4));
    const character = sequence.toString();
    const valid = Buffer.from(character).equals(sequence);
    escaped += valid ? character : String.fromCharCode(ESCAPE_BASE + lead);
    at += valid ? sequence.length : 1;
  }
  return escaped;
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
