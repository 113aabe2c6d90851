import { StringDecoder } from 'node:string_decoder';
import type { Watcher } from '../../model/progress.ts';
import { compact } from '../../transport/shell.ts';
import buildOnce from './build-once.sh?raw';
import type { Root } from './root.ts';

export const BUILD_ONCE = compact(buildOnce);

/** Runs a script that calls `build_once`. From its mark `output` on, what it prints arrives as notes, under `heading`. */
export async function runBuild(
  root: Root,
  script: string,
  heading: string,
  { onNote, signal }: Watcher,
): Promise<void> {
  const decoder = new StringDecoder();
  let line = '';
  let waited = false;
  try {
    for await (const part of (await root.shell()).stream({ script, signal })) {
      if ('data' in part) {
        const lines = (line + decoder.write(part.data)).split(/[\r\n]+/);
        line = lines.pop() ?? '';
        for (const whole of lines) onNote?.(`  ${whole}`);
      } else if (part.mark[0] === 'output') onNote?.(heading);
      else if (part.mark[0] === 'waiting' && !waited) {
        waited = true;
        onNote?.('Another submission is building what this one needs. Waiting for it.');
      }
    }
  } finally {
    if (line) onNote?.(`  ${line}`);
  }
}
