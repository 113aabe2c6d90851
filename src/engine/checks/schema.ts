import { isKind } from '../../errors.ts';
import { paramsJson } from '../../model/params.ts';
import type { JobSpec } from '../../model/spec.ts';
import { isArray, taskCount } from '../../model/sweep.ts';
import { parseExactJson } from '../../text/exact-json.ts';
import { countOf } from '../../text/format.ts';
import { lookUp, type Table, toJson } from '../../text/param-tree.ts';
import { nameTasks } from '../../text/task-names.ts';
import type { Context } from '../context.ts';
import { type Complaint, complaintsOf } from './complaints.ts';
import { type Problem, problemOf } from './problems.ts';
import { compileSchema } from './schema-file.ts';

const SHOWN_VALUES = 3;
const SHOWN_PROBLEMS = 50;
const LONGEST_VALUE = 60;

/** The tasks that break one rule at one key, and the first few values that do. */
interface Group extends Complaint {
  tasks: number[];
  values: Map<string, string>;
}

/** Checks the parameters, and those of every task of a sweep, against the job's schema if it has one. */
export async function schemaProblems(context: Context, spec: JobSpec): Promise<Problem[]> {
  const file = spec.checks?.schemaFile;
  if (!file) return [];
  // An array's tasks all have the same parameters.
  const points = isArray(spec) ? 0 : taskCount(spec);
  const groups = new Map<string, Group>();
  try {
    const validate = await compileSchema(file, (text) => context.note(text));
    for (let task = 0; task < (points || 1); task++) {
      const json = paramsJson(spec, points ? task : undefined);
      const params = JSON.parse(json);
      if (validate(params)) continue;
      for (const complaint of complaintsOf(validate.errors ?? [])) addTo(groups, complaint, task, params, json);
    }
  } catch (error) {
    if (!isKind(error, 'usage')) throw error;
    return [problemOf('schema', error)];
  }
  const messages = [...groups.values()].slice(0, SHOWN_PROBLEMS).map((group) => messageOf(group, points));
  if (groups.size > messages.length)
    messages.push(`And ${countOf(groups.size - messages.length, 'more broken rule')}.`);
  return messages.map((message) => ({ check: 'schema', message, hint: `The rules are in ${file}.` }));
}

function addTo(groups: Map<string, Group>, complaint: Complaint, task: number, params: unknown, json: string): void {
  const { key, rule, isAboutValue } = complaint;
  const group = groups.get(`${key}\0${rule}`) ?? { ...complaint, tasks: [] as number[], values: new Map() };
  groups.set(`${key}\0${rule}`, group);
  if (group.tasks.at(-1) !== task) group.tasks.push(task);
  if (!isAboutValue || group.values.size > SHOWN_VALUES) return;
  const value = JSON.stringify(key.split('.').reduce((at, step) => (at as Record<string, unknown>)?.[step], params));
  if (group.values.has(value)) return;
  // The exact reader is slow, and does not look into lists.
  const exact = lookUp(parseExactJson(json) as Table, key);
  const text = (exact === undefined ? value : toJson(exact)) ?? 'set';
  group.values.set(value, text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}...` : text);
}

function messageOf({ key, rule, tasks, values }: Group, count: number): string {
  const shown = [...values.values()].map((value, index) => (index < SHOWN_VALUES ? value : '...'));
  const subject = key ? `The parameter ${key}` : 'The parameters';
  const where = tasks.length < count ? `, in ${nameTasks(tasks)}` : '';
  return `${subject} ${shown.length ? `is ${shown.join(' or ')}, but ` : ''}${rule}${where}.`;
}
