import { usageError } from '../../errors.ts';
import { layOut } from '../../model/command-layout.ts';
import { type Form, formOf } from '../../model/params.ts';
import type { JobSpec } from '../../model/spec.ts';
import { sweptKeys } from '../../model/sweep.ts';
import { parseExactJson } from '../../text/exact-json.ts';
import { HYDRA_FILTER, keyOf, textFor } from '../../text/hydra.ts';
import { leavesOf, type Table } from '../../text/param-tree.ts';
import { suggestKey } from './known-keys.ts';

/** Such a word means nothing to a shell. */
const PLAIN = /^[\p{L}\p{M}\p{N}_@%+:,./=-]*$/u;
const PASS_AS_DATA = `Pass it as an argument, as in sh -c '... "$1"' sh {{KEY}}, or read it from $SORTIE_PARAMS.`;

type Parameterised = Pick<JobSpec, 'params' | 'sweep'>;

/** Refuses a placeholder that has no value, or whose value could not arrive as data. */
export function checkPlaceholders(spec: JobSpec): void {
  const checked = new Set<string>();
  for (const { key, hazard, isShared } of layOut(spec.command).uses) {
    if (checked.has(`${key} ${hazard}`)) continue;
    checked.add(`${key} ${hazard}`);
    const texts = isShared ? [sharedText(spec, key, `stands ${hazard}`)] : textsOf(spec, key);
    if (texts.some((text) => text.includes('\0')))
      throw usageError(`${key} holds a NUL character, which no argument can.`, 'Read it from $SORTIE_PARAMS.');
    const unsafe = hazard && texts.find((text) => !PLAIN.test(text));
    if (unsafe) {
      throw usageError(
        `{{${key}}} stands ${hazard}, where its value ${JSON.stringify(unsafe.slice(0, 60))} would be read as code.`,
        `Only a number or a plain word can stand there. ${PASS_AS_DATA.replace('KEY', key)}`,
      );
    }
  }
}

/** The value for a place that all tasks of a sweep share. `place` completes "it ...". */
export function sharedText(spec: Parameterised, key: string, place: string): string {
  const form = knownForm(spec, key);
  if (form.every((part) => typeof part === 'string')) return textFor(key, form.join(''));
  throw usageError(
    `${key} is swept, and {{${key}}} ${place}, which all tasks share.`,
    'Submit a job for each value, or have the program read it from $SORTIE_PARAMS.',
  );
}

/** Every text that the placeholder stands for. Of a table with swept keys, its fixed parts are enough to judge it. */
function textsOf(spec: Parameterised, key: string): string[] {
  const form = knownForm(spec, key);
  if (key.endsWith(HYDRA_FILTER) && form.length > 1)
    throw usageError(`{{${key}}} is a table with a swept key in it.`, 'Name its keys one by one, or pass --hydra.');
  if (typeof form[0] === 'string') return [textFor(key, form.join(''))];
  const swept = sweptKeys(spec)[form[0] as number] as string;
  return (spec.sweep?.axes ?? []).flatMap(({ keys, rows }) => {
    const column = keys.indexOf(swept);
    return column < 0 ? [] : rows.map((row) => textFor(key, row[column] as string));
  });
}

function knownForm(spec: Parameterised, placeholder: string): Form {
  const key = keyOf(placeholder);
  const form = formOf(spec, key);
  if (form) return form;
  const declared = leavesOf(parseExactJson(spec.params?.json ?? '{}') as Table).map(([leaf]) => leaf);
  throw usageError(
    `The job has no parameter for {{${key}}}.`,
    `${suggestKey(key, [...new Set([...declared, ...sweptKeys(spec)])])} To keep the braces, write {{{{${key}}}}}.`,
  );
}
