import { login } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import type { FrontEnd } from '../front-end.ts';
import { open, subcommand } from './command-line.ts';
import { disable, enable, pauseText } from './disabled.ts';
import { namesOf } from './project.ts';

export const loginCommand: FrontEnd = async (invocation) => {
  const parser = subcommand('login', 'open a lasting connection to each cluster').argument(
    '[clusters...]',
    'default: all',
  );
  const { project, operands } = open(invocation, parser);
  const { options } = project;
  const interactive = options.interactive || options.env.SSH_ASKPASS_REQUIRE === 'force';
  const results = await login(namesOf(project.enabledClusters(operands)), { ...options, interactive });
  for (const { cluster, error } of results) {
    if (error) project.complain(error);
    else project.tell(`${cluster}: connected.`);
  }
  // Of all the project's clusters, some are often down, and are only skipped.
  const isEnough = operands.length ? results.every(({ ok }) => ok) : results.some(({ ok }) => ok);
  return { exitCode: isEnough ? 0 : EXIT.failure, value: results };
};

export const disableCommand: FrontEnd = async (invocation) => {
  const parser = subcommand('disable', 'leave a cluster out of the other commands')
    .argument('<cluster>')
    .argument('[period...]', 'days, a Slurm time, or like "1d 6h" (default: until it is enabled)');
  const { project, operands } = open(invocation, parser);
  const [word = '', ...period] = operands;
  const { name } = project.cluster(word);
  const pause = await disable(name, period.length ? period.join(' ') : undefined, project);
  project.tell(pauseText(name, pause));
  return { exitCode: 0, value: { cluster: name, ...pause } };
};

export const enableCommand: FrontEnd = async (invocation) => {
  const parser = subcommand('enable', 'use a disabled cluster again').argument('<cluster>');
  const { project, operands } = open(invocation, parser);
  const { name } = project.cluster(operands[0] as string);
  await enable(name, project);
  project.tell(`${name} is enabled.`);
  return { exitCode: 0, value: { cluster: name } };
};
