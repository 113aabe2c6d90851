import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Dialect } from '../../../src/backends/batch/dialect.ts';
import { jobFiles } from '../../../src/runner/job-files.ts';
import { sectionNamed } from '../../../src/transport/shell.ts';

/** A queue in a folder, with a file `NUMBER.toy` for each job. Only `toyrun` starts one. */
const COMMANDS = {
  toysub: `[ ! -e "$TOY/full" ] || { echo 'toysub: the queue is full' >&2; exit 1; }
echo >>"$TOY/count"
id=$(($(wc -l <"$TOY/count"))).toy
echo "$1 $2" >"$TOY/queue/$id"
[ ! -e "$TOY/mute" ] || { echo 'toysub: no reply' >&2; exit 1; }
echo "$id"`,
  toystat: 'cd "$TOY/queue" && for id in *.toy; do [ ! -e "$id" ] || echo "$id $(cut -d " " -f 1 "$id")"; done',
  toydel: 'for id do rm "$TOY/queue/$id"; done',
  toyrun: 'read -r _ dir <"$TOY/queue/$1" && TOY_ID=$1 sh "$dir/runner.sh" "$dir"; rm "$TOY/queue/$1"',
};

/** Gives the environment in which its commands are found. */
export function installToyScheduler(folder: string): NodeJS.ProcessEnv {
  for (const name of ['bin', 'queue']) mkdirSync(join(folder, name));
  for (const [name, text] of Object.entries(COMMANDS))
    writeFileSync(join(folder, 'bin', name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  return { HOME: folder, TOY: folder, PATH: `${join(folder, 'bin')}:${process.env.PATH}` };
}

/** It has only what every dialect must. */
export const TOY_DIALECT: Dialect = {
  name: 'Toy',
  submitCommand: 'toysub',
  prelude: 'load_login\naccepted_in() { echo "$1"; }\ncancel_ids() { toydel "$@"; }\n',
  render: (job) => ({
    text: `toysub ${job.id}`,
    notes: [],
    files: jobFiles(job, {
      nativeId: '$TOY_ID',
      timeLimitSeconds: undefined,
      graceSeconds: 1,
      mayRequeue: false,
      onEachNode: '',
      secretsAreFiles: true,
      nodes: '1',
      gpus: "''",
      exports: '',
    }),
    before: '',
    sending: 'send() { toysub "$id" "$dir"; }\n',
  }),
  acceptedIn: (line) => /^\d+\.toy$/.exec(line)?.[0],
  setbackIn: (message) => (message.includes('no reply') ? 'lost' : undefined),
  queueScript: () => 'mark queue\ntoystat\n',
  readQueue: (reply) => ({
    rows: [...(sectionNamed(reply, 'queue')?.text ?? '').matchAll(/^(\S+) (\S+)$/gm)].map(([, nativeId, name]) => ({
      nativeId,
      name,
      view: { kind: 'queued', why: 'It waits.', waitReason: 'priority', restarts: 0 },
    })),
  }),
  cancelScript: ({ id }) => `toydel $(toystat | sed -n 's/ ${id}$//p')\n`,
};
