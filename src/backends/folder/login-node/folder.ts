import digests from '../../../runner/digest.sh?raw';
import runnerFunctions from '../../../runner/folder.sh?raw';
import { quote } from '../../../text/shell-words.ts';
import { ask, compact, sectionNamed } from '../../../transport/shell.ts';
import type { Folder } from '../../backend.ts';
import { parseListing, whileWritable } from '../../outputs/listing.ts';
import { shellReaders } from '../../outputs/over-shell.ts';
import { LIST_PATIENCE_MS } from '../../outputs/survey.ts';
import { PARTIAL_FOLDER } from '../../outputs/tree.ts';
import { expandedAssignment, type Root, rootlessScript } from '../root.ts';
import list from './list.sh?raw';
import { writeFiles } from './write.ts';

export async function openFolder(root: Root, path: string, exclude: string[], signal?: AbortSignal): Promise<Folder> {
  const shell = await root.shell();
  const locate = [
    rootlessScript(root, { partial: PARTIAL_FOLDER }),
    compact(digests + runnerFunctions),
    expandedAssignment('base', path),
    'case $base in /*) ;; *) base=$HOME/$base ;; esac\n',
  ].join('');
  const pruning = exclude.map((name) => `-name ${quote(name.replace(/[*?[\\]/g, '\\$&'))} -prune -o`);
  const script = `${locate}set -- ${pruning.join(' ')}\n${compact(list)}`;
  const reply = await ask(shell, { script, patienceMs: LIST_PATIENCE_MS, signal });
  const listing = sectionNamed(reply, 'listing');
  const said = sectionNamed(reply, 'complaints')?.text.split('\n') ?? [];
  return {
    exists: listing !== undefined,
    files: parseListing(listing?.text ?? '').map((file) => whileWritable(file, Number(listing?.words[0]))),
    // A link back to a folder above it hides no file.
    complaints: said.filter((line) => line && !/loop detected|cycle/i.test(line)),
    ...shellReaders(shell, locate, { followLinks: true }),
    write: (from, files, needsBackup, watcher) => writeFiles(shell, locate, from, files, needsBackup, watcher),
  };
}
