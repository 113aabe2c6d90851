import { arrayCases } from '../contract/arrays.ts';
import { sweepCases } from '../contract/experiments.ts';
import { contract } from '../contract/index.ts';
import { NEEDS_NAMED_WORKSPACE, NEEDS_WORKSPACE } from '../support/kube-target.ts';
import { casesOnEach, runaiTarget } from '../support/runai-target.ts';

const NO_SECRETS = 'with runai alone, secrets are refused';
const ALONE = {
  ...NEEDS_WORKSPACE,
  'passes words that are not UTF-8': NO_SECRETS,
  'changes nothing and shows no secret in a dry run': NO_SECRETS,
  'gives --env-file values to the job, and to nobody else': NO_SECRETS,
};

const AWKWARD = 'F8: keeps awkward outputs inside the destination, and says what it did with each';
const CANCEL = 'reports a cancel, which reaches all that the job started';
const RANKS = 'each rank knows its place, and has its own lines in the log';
const DRY_RUN = 'changes nothing and shows no secret in a dry run';

/** For each target, the cases that run by default: those in which it differs most from route `api`. */
const TARGETS = [
  [
    'v1',
    { skip: NEEDS_NAMED_WORKSPACE },
    ['passes any variable', 'gives --env-file values to the job, and to nobody else'],
  ],
  ['v2', { skip: NEEDS_NAMED_WORKSPACE }, [CANCEL, DRY_RUN, 'passes any argument']],
  ['v1-alone', { skip: ALONE }, [AWKWARD, 'reports a time limit']],
  ['v2-alone', { skip: ALONE }, [CANCEL, 'keeps every byte of a long binary log', RANKS]],
  ['api', { settings: { workspace: 'workspace' } }, Object.keys(NEEDS_NAMED_WORKSPACE)],
  ['v2', { settings: { workspace: 'workspace' } }, ['leaves outputs past max_pull until they are pulled']],
];

for (const [way, options, usual] of TARGETS) {
  const name = options.settings ? `${way}-workspace` : way;
  contract({ ...runaiTarget(way, options), name, only: usual, fetchesInBackground: options.skip === ALONE });
}

for (const it of casesOnEach(['v2', 'api', 'v1'], 2)) sweepCases(it);
for (const it of casesOnEach(['v2', 'api'])) arrayCases(it);
