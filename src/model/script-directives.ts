import type { Command } from './spec.ts';

/** What a script asks for that only Slurm gives, as options of sbatch. */
export function slurmOnlyDirectives(command: Command): string[] {
  if (command.kind !== 'script') return [];
  const { directives, input, output, error, components = [] } = command;
  const files = Object.entries({ input, output, error }).flatMap(([name, file]) => (file ? `--${name}=${file}` : []));
  return [...directives, ...files, ...components.flatMap((component) => ['hetjob', ...component])];
}
