import type { ErrorObject } from 'ajv';
import { nearest } from '../../text/suggest.ts';

/** A broken rule. `key` is dotted, and empty for the parameters as a whole. */
export interface Complaint {
  key: string;
  /** What follows the key, such as `must be <= 1 (maximum)`. */
  rule: string;
  /** Whether the key has a value that is to blame. */
  isAboutValue: boolean;
}

/** Puts a validator's errors in words. Those of the alternatives of an `anyOf` become one. */
export function complaintsOf(errors: ErrorObject[]): Complaint[] {
  const choices = errors.filter(({ keyword }) => keyword === 'anyOf' || keyword === 'oneOf');
  const isBranchOf = (choice: ErrorObject, error: ErrorObject): boolean =>
    error.instancePath === choice.instancePath && error.schemaPath.startsWith(`${choice.schemaPath}/`);
  return errors
    .filter((error) => error.keyword !== 'if' && !choices.some((choice) => isBranchOf(choice, error)))
    .map((error) =>
      complaintOf(error, choices.includes(error) ? errors.filter((each) => isBranchOf(error, each)) : []),
    );
}

function complaintOf(error: ErrorObject, branches: ErrorObject[]): Complaint {
  const { keyword, params, parentSchema } = error;
  const steps = error.instancePath.split('/').slice(1);
  const path = steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  if (keyword === 'required')
    return { key: [...path, params.missingProperty].join('.'), rule: 'is missing (required)', isAboutValue: false };
  const extra = params.additionalProperty ?? params.unevaluatedProperty;
  if (extra !== undefined) {
    const close = nearest(extra, Object.keys(parentSchema?.properties ?? {}));
    const rule = `is not in the schema${close ? `, which has ${close}` : ''} (${keyword})`;
    return { key: [...path, extra].join('.'), rule, isAboutValue: false };
  }
  const demands = [...new Set((branches.length ? branches : [error]).map(demandOf))];
  return { key: path.join('.'), rule: `${demands.join(', or ')} (${keyword})`, isAboutValue: path.length > 0 };
}

function demandOf({ keyword, params, message = 'is not allowed' }: ErrorObject): string {
  if (keyword === 'enum') return `must be one of ${JSON.stringify(params.allowedValues).slice(1, -1)}`;
  if (keyword === 'const') return `must be ${JSON.stringify(params.allowedValue)}`;
  if (keyword === 'type') return `must be of type ${[params.type].flat().join(' or ')}`;
  return message.replace('NOT', 'not');
}
