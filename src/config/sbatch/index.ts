/** Batch scripts and sbatch's options, read as sortie reads them. The library gives these as `sbatch`. */
import { parseBatchScript, readScriptText } from './batch-script.ts';

export { optionsOfScript } from './batch-script.ts';
export { formatOption, parseOptions, valueIn } from './options.ts';
export { resourceOf } from './precedence.ts';
export { refuseIfHarmful as checkOption } from './refusals.ts';

/** `file` is its name for messages. */
export function readScript(path: string, file = path): string {
  return readScriptText({ file, path }).text;
}

/** Refuses what a submission from `cwd` would. */
export function checkScript(text: string, file: string, cwd: string): void {
  parseBatchScript({ file, path: file, text }, cwd);
}
