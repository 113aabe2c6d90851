import type { PlaceValidation, Validation } from '../index.ts';
import { countOf } from '../text/format.ts';
import { type Colors, printable } from '../text/layout.ts';

const VERDICT_WIDTH = 13;
const CHECK_WIDTH = 12;

export function validationText({ ok, places, summary, needsConfirming }: Validation, colors: Colors): string {
  const count = places.flatMap(({ problems }) => problems).length;
  const verdict = ok ? 'No problem was found.' : count ? `${countOf(count, 'problem')}.` : 'No cluster could be asked.';
  const question = ok && needsConfirming ? ' It will need confirming.' : '';
  const parts = [printable(summary), ...places.map((target) => targetText(target, colors))].filter(Boolean);
  return `${parts.join('\n\n')}\n\n${verdict}${question} Nothing was submitted.\n`;
}

function targetText({ name, passed, problems, unchecked }: PlaceValidation, colors: Colors): string {
  const line = (verdict: string, paint: (text: string) => string, check: string, text: string): string => {
    const indented = printable(text).replaceAll('\n', `\n  ${' '.repeat(VERDICT_WIDTH + CHECK_WIDTH)}`);
    return `  ${paint(verdict.padEnd(VERDICT_WIDTH))}${check.padEnd(CHECK_WIDTH)}${indented}`.trimEnd();
  };
  return [
    colors.bold(printable(name)),
    ...(passed.length ? [line('ok', colors.green, passed.join(', '), '')] : []),
    ...problems.map(({ check, message, hint }, index) =>
      line('problem', colors.red, check, hint && hint !== problems[index + 1]?.hint ? `${message}\n${hint}` : message),
    ),
    ...unchecked.map(({ check, why }) => line('not checked', colors.yellow, check, why)),
  ].join('\n');
}
