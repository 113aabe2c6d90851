import { appendFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readTextIfAny } from '../system/files.ts';
import { makePrivateFolder } from '../system/folders.ts';

/** Keeps the text of tasks' `metrics.json` files, as status queries come across them. */
export function saveMetrics(home: string, id: string, texts: [task: number, text: string][]): void {
  makePrivateFolder(dirname(pathOf(home, id)));
  appendFileSync(pathOf(home, id), texts.map((entry) => `\n${JSON.stringify(entry)}`).join(''));
}

/** By task. The text is as the job wrote it, and may be anything. */
export function savedMetrics(home: string, id: string): Map<number, string> {
  const lines = readTextIfAny(pathOf(home, id))?.split('\n') ?? [];
  return new Map(
    lines.flatMap((line): [number, string][] => {
      try {
        return [JSON.parse(line)];
      } catch {
        // A line that a crash cut short. The file itself comes with the outputs.
        return [];
      }
    }),
  );
}

function pathOf(home: string, id: string): string {
  return join(home, 'metrics', `${id}.jsonl`);
}
