import type { Watcher } from '../../model/progress.ts';
import type { Submission } from '../../model/run.ts';
import type { Prepare } from '../../model/spec.ts';
import { buildVariables } from '../../runner/environment.ts';
import { environmentLines, secretLines } from '../../runner/job-files.ts';
import { quote } from '../../text/shell-words.ts';
import { compact } from '../../transport/shell.ts';
import { BUILD_ONCE, runBuild } from './build.ts';
import script from './prepare.sh?raw';
import inputs from './prepare-inputs.sh?raw';
import { type Root, type RootPlace, rootScript } from './root.ts';

/** Builds the environment of a job whose folder is in place. The command's output arrives as notes. */
export function prepareEnvironment(root: Root, job: Submission, prepare: Prepare, watcher: Watcher): Promise<void> {
  const heading = `Preparing the environment on ${root.cluster}: ${prepare.run}`;
  const advice = 'Its output is above. The job did not run.';
  return runBuild(root, prepareScript(root, job, prepare, advice), heading, watcher);
}

/** The job's own `prepare.sh`, with which its runner replaces an environment that was damaged while it queued. */
export function rebuildScript({ loginSetup }: RootPlace, job: Submission, prepare: Prepare): string {
  return `mark() { :; }\n${prepareScript({ template: '/', loginSetup }, job, prepare)}`;
}

/** The script that builds the environment. In a pod, it is the pod that runs it. `advice` follows a failure. */
function prepareScript(root: RootPlace, job: Submission, prepare: Prepare, advice = ''): string {
  const checks = prepare.files.map((file, index) => `check_file ${quote(file)} ${job.prepareDigests?.[index]}\n`);
  const { env, passed } = buildVariables(job.spec);
  const recipe = [
    'sortie_defer() { :; }',
    environmentLines({ ...job.spec, env }),
    `${secretLines(Object.keys(passed))}shift`,
    job.spec.setup && `eval ${quote(job.spec.setup)} || exit`,
    `set -e\n${prepare.run}`,
  ];
  const variables = { id: job.id, advice, recipe: recipe.filter(Boolean).join('\n') };
  return `${rootScript(root, undefined, variables)}check_files() {\n${checks.join('')}:\n}\n${BUILD_ONCE}${compact(inputs)}${compact(script)}`;
}
