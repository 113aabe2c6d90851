import { usageError } from '../errors.ts';
import { variableForNeed } from '../model/handoff.ts';
import type { Input } from '../text/input.ts';
import { suggestion } from '../text/suggest.ts';
import type { Config } from './config.ts';
import { resolveOutputs } from './job-folder.ts';
import type { JobKeyName } from './job-keys.ts';
import { type Layer, latest } from './layers.ts';
import type { JobRequest } from './request.ts';

/** One job table of a pipeline. */
export interface StepRequest {
  name: string;
  needs: string[];
  /** Globs of the project's files that it depends on. By default, all. */
  inputs?: { globs: string[]; input: Input };
  request: JobRequest;
}

/**
 * The tables that a request comes to, each after those that it needs; or `undefined` if it needs none.
 * The request's options are for its own table. Its `on` also places the steps that name no cluster themselves.
 */
export function resolveSteps(config: Config, { fresh, ...request }: JobRequest): StepRequest[] | undefined {
  const { job } = request;
  if (job === undefined || !setting(config, job, 'needs')?.value.length) {
    if (!fresh) return undefined;
    throw usageError('--fresh is for a job table that has needs. Any other job always runs.', 'Leave it out.');
  }
  const steps = new Map<string, StepRequest>();
  const visit = (name: string, path: string[]): void => {
    if (steps.has(name)) return;
    const needs = needsOf(config, name, [...path, name]);
    for (const need of needs) visit(need, [...path, name]);
    const inputs = setting(config, name, 'inputs');
    steps.set(name, {
      name,
      needs,
      inputs: inputs && { globs: resolveOutputs(inputs, ''), input: inputs.input },
      request: name === job ? request : { job: name, on: setting(config, name, 'on')?.value ?? request.on },
    });
  };
  visit(job, []);
  return [...steps.values()];
}

export function hasPipelines(config: Config): boolean {
  return config.jobNames.some((name) => setting(config, name, 'needs'));
}

/** `path` leads from the table that was asked for to this one. */
function needsOf(config: Config, name: string, path: string[]): string[] {
  const given = setting(config, name, 'needs');
  if (!given) return [];
  const needs = [...new Set(given.value)];
  for (const need of needs) {
    if (!config.jobs.has(need))
      throw given.input.refuse(`There is no job table [jobs.${need}].`, suggestion(need, config.jobNames, 'jobs'));
    if (path.includes(need)) {
      const cycle = [...path.slice(path.indexOf(need)), need].join(' needs ');
      throw given.input.refuse(`This makes a cycle: ${cycle}.`, 'Take one of those needs out.');
    }
    const twin = needs.find((other) => other !== need && variableForNeed(other) === variableForNeed(need));
    if (twin) throw given.input.refuse(`${need} and ${twin} would both be ${variableForNeed(need)}.`, 'Rename one.');
  }
  return needs;
}

function setting<Key extends JobKeyName>(config: Config, job: string, key: Key): Layer[Key] | undefined {
  return latest(config.jobs.get(job)?.map(({ layer }) => layer) ?? [], key);
}
