import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { diskPath, textFromBytes } from '../../src/text/bytes.ts';

/** The files and links under a folder, sorted. It follows no link, and keeps names that are not UTF-8. */
export function pathsIn(folder) {
  if (!existsSync(diskPath(folder))) return [];
  return readdirSync(diskPath(folder), 'buffer')
    .map(textFromBytes)
    .flatMap((name) =>
      lstatSync(diskPath(`${folder}/${name}`)).isDirectory()
        ? pathsIn(`${folder}/${name}`).map((path) => `${name}/${path}`)
        : [name],
    )
    .sort();
}

/** Path to content. A link shows as `-> TARGET`, and a program has `run: ` in front. */
export function treeOf(folder) {
  const describe = (path) => {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return `-> ${textFromBytes(readlinkSync(path, 'buffer'))}`;
    return `${stats.mode & 0o100 ? 'run: ' : ''}${textFromBytes(readFileSync(path))}`;
  };
  return Object.fromEntries(pathsIn(folder).map((path) => [path, describe(diskPath(`${folder}/${path}`))]));
}
