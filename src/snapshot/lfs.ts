/** A Git LFS pointer is three lines that vary only in the digits of a size, so few files have to be read to find one. */
export function hasPointerSize(size: number): boolean {
  return size >= 126 && size <= 143;
}

export function isPointer(content: Buffer): boolean {
  return content.toString('latin1').startsWith('version https://git-lfs.github.com/spec/v1');
}
