import { basename, dirname, resolve } from 'node:path';
import { usageError } from '../../errors.ts';
import type { BatchScript } from '../../model/spec.ts';
import { readTextFile } from '../../system/text-file.ts';
import { Input, type Source } from '../../text/input.ts';
import { fill, piecesOf, tightened } from '../../text/placeholders.ts';
import { label, text } from '../../text/readers.ts';
import { parseSlurmTime } from '../../text/units.ts';
import type { ScriptSource } from '../key-readers.ts';
import type { Layer, Setting } from '../layers.ts';
import { type Directive, type Directives, readDirectives } from './directives.ts';
import { formatOption, type SbatchOption } from './options.ts';
import { refuseIfHarmful } from './refusals.ts';

const LIMIT_BYTES = 4 * 1024 ** 2;
const PATTERN_OPTIONS = ['input', 'output', 'error'];
/** The runner does what these ask for. */
const RUNNER_OPTIONS = [...PATTERN_OPTIONS, 'open-mode', 'chdir'];
/** These concern only what sbatch prints, and when it returns. */
const CALLER_OPTIONS = ['parsable', 'quiet', 'verbose', 'wait'];
const KEY_OPTIONS = ['job-name', 'partition', 'account', 'time'];

export interface ScriptFile {
  script: Omit<BatchScript, 'args' | 'directives'>;
  /** Its `--job-name`. */
  name?: string;
  /** Its other directives. Those that have no job key are the layer's `sbatch`. */
  layer: Layer;
  notes: string[];
}

export type ScriptText = ScriptSource & { text: string };

export function readScriptText(source: ScriptSource): ScriptText {
  const { file, path, text = readTextFile(path, 'script', LIMIT_BYTES) } = source;
  if (text.trim() === '') throw usageError(`The script ${file} is empty.`, 'Check that this is the right file.');
  return { ...source, text };
}

/** `cwd` is where sbatch would be called. `textFor` makes it a template, and gives the value of a placeholder in a directive. */
export function parseBatchScript(
  { file, path, text: content, chdir, prolog }: ScriptText,
  cwd: string,
  textFor?: (key: string) => string,
): ScriptFile {
  const source = sourceOf(file, dirname(path));
  const { directives, components, notes } = directivesIn(content, source, textFor);
  const passed = forSbatch(directives, cwd).filter(({ name }) => !KEY_OPTIONS.includes(name));

  const last = (name: string) => directives.findLast((directive) => directive.name === name);
  const setting = <T>(name: string, read: (input: Input) => T): Setting<T> | undefined => {
    const { input, value } = last(name) ?? {};
    // sbatch takes an empty one, as a template may leave it.
    return input && value ? { value: read(input), input, inherited: false } : undefined;
  };
  const time = setting('time', timeLimitSeconds);
  // A spec cannot say "no limit", so Slurm is told directly.
  if (time?.value === 0) passed.push(last('time') as Directive);

  const name = setting('job-name', label)?.value;
  const interpreter = /^#![ \t]*(\S+)[ \t]*([^\n]*)/.exec(content)?.slice(1);
  if (!interpreter) notes.push(`${file} does not start with a #! line, so it runs under /bin/sh.`);

  return {
    script: {
      kind: 'script',
      file,
      text: content,
      isTemplate: textFor && true,
      interpreter: interpreter?.map((word) => word.trim()).filter(Boolean) ?? ['/bin/sh'],
      input: setting('input', filePattern)?.value,
      output: setting('output', filePattern)?.value,
      error: setting('error', filePattern)?.value,
      openMode: setting('open-mode', openMode)?.value,
      chdir: chdir ?? setting('chdir', text)?.value,
      prolog,
      jobName: name ?? basename(path).replace(/\p{Cc}/gu, ' '),
      components: components.length ? components.map((part) => forSbatch(part, cwd).map(formatOption)) : undefined,
    },
    name,
    layer: {
      queue: setting('partition', label),
      account: setting('account', label),
      time: time?.value ? time : undefined,
      sbatch: { value: passed, input: new Input(undefined, source), inherited: false },
    },
    notes,
  };
}

/** The options of a script's directives, in their order. `file` is for messages, and `textFor` makes it a template. */
export function optionsOfScript(text: string, file: string, textFor?: (key: string) => string): SbatchOption[] {
  return directivesIn(text, sourceOf(file, ''), textFor).directives.map(({ name, value }) => ({ name, value }));
}

function sourceOf(file: string, folder: string): Source {
  return { folder, env: {}, describe: (_, line = 1) => `${file}:${line}` };
}

function directivesIn(text: string, source: Source, textFor?: (key: string) => string): Directives {
  if (!textFor) return readDirectives(text, source);
  return readDirectives(tightened(text), source, (option) => filledOption(option, textFor));
}

function forSbatch(directives: Directive[], cwd: string): Directive[] {
  const lastGres = directives.findLast(({ name }) => name === 'gres');
  return (
    directives
      .filter(({ name }) => !RUNNER_OPTIONS.includes(name) && !CALLER_OPTIONS.includes(name))
      // The --gres of several layers are joined, while sbatch reads only a script's last.
      .filter((directive) => directive.name !== 'gres' || directive === lastGres)
      .map((directive) =>
        directive.input.blame(() => {
          if (directive.name !== 'job-name') refuseIfHarmful(directive);
          return { ...directive, ...withoutLocalFile(directive, cwd) };
        }),
      )
  );
}

/** sbatch reads these files itself, before the project is unpacked. */
function withoutLocalFile({ name, value }: SbatchOption, cwd: string): SbatchOption {
  if (!value || value.startsWith('/')) return { name, value };
  if (name === 'nodefile' || (['nodelist', 'exclude'].includes(name) && value.includes('/'))) {
    const text = readTextFile(resolve(cwd, value), 'list of nodes', LIMIT_BYTES).replace(/#.*/g, '');
    return { name: name === 'nodefile' ? 'nodelist' : name, value: text.trim().split(/\s+/).join(',') };
  }
  if (name !== 'export-file' && name !== 'bbf') return { name, value };
  const otherwise = name === 'bbf' ? "put its lines after the script's directives" : 'use --env-file';
  throw usageError(
    `sbatch would read ${value} before the job has its files.`,
    `Give its whole path on the cluster, or ${otherwise}.`,
  );
}

/** The line has been split into options by now, so a value cannot add one. */
function filledOption({ name, value }: SbatchOption, textFor: (key: string) => string): SbatchOption {
  const asData = (key: string): string => {
    const text = textFor(key);
    if (/\p{Cc}/u.test(text))
      throw usageError(`${key} holds a control character.`, 'A directive takes one line of text.');
    return PATTERN_OPTIONS.includes(name) ? text.replaceAll('%', '%%') : text;
  };
  return value === undefined ? { name } : { name, value: fill(piecesOf(value), asData) };
}

/** Zero stands for no limit. */
function timeLimitSeconds(input: Input): number {
  const written = text(input);
  const seconds = /^(unlimited|infinite|-1)$/i.test(written) ? 0 : parseSlurmTime(written);
  if (seconds !== undefined && Number.isSafeInteger(seconds)) return seconds;
  throw input.refuse(`${JSON.stringify(written)} is not a Slurm time.`, 'Write minutes, H:M:S or D-H:M:S.');
}

function filePattern(input: Input): string {
  const pattern = text(input);
  return /^none$/i.test(pattern) ? '/dev/null' : pattern;
}

/** sbatch goes by the first letter. */
function openMode(input: Input): BatchScript['openMode'] {
  const written = text(input);
  if (/^[at]/i.test(written)) return /^a/i.test(written) ? 'append' : 'truncate';
  throw input.refuse(`${JSON.stringify(written)} is not a way to open a file.`, 'Write append or truncate.');
}
