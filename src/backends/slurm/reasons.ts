import type { Outlook } from '../../model/diagnosis.ts';
import { NEVER } from '../../model/diagnosis.ts';

const SEE_LIMITS = 'sacctmgr show assoc user=$USER, and sacctmgr show qos';

export interface Meaning {
  words: string;
  outlook: Outlook;
  /** Whether the job is ready to start, and so has a place in the queue. */
  competes?: boolean;
  advice?: (nativeId: string) => string;
}

/** The first match wins. Slurm's list of reasons is open, so an unknown one is shown as it is. */
const MEANINGS: [RegExp, Meaning][] = [
  [/^None$/, { words: 'The scheduler has not looked at it yet', outlook: 'yes', competes: true }],
  [
    /^Resources$/,
    { words: 'It is next in line, and waits for resources to come free', outlook: 'yes', competes: true },
  ],
  [/^Priority$/, { words: 'Jobs of higher priority are ahead of it', outlook: 'yes', competes: true }],
  [/^BeginTime$/, { words: 'Its start time has not come', outlook: 'yes' }],
  [/^Licenses$/, { words: 'It waits for a licence that other jobs hold', outlook: 'yes', competes: true }],
  [/^Reservation$/, { words: 'It waits for its reservation', outlook: 'yes' }],
  [/^(Prolog|Cleaning|SchedDefer)$/, { words: 'Slurm is getting ready to start it', outlook: 'yes' }],
  [
    /^DependencyNeverSatisfied$/,
    {
      words: 'a job that it depends on did not end as required',
      outlook: 'no',
      advice: (nativeId) => `To run it all the same, on the cluster: scontrol update job ${nativeId} dependency=`,
    },
  ],
  [/^JobArrayTaskLimit$/, { words: 'As many tasks run as --max-parallel allows', outlook: 'yes' }],
  [/^Dependency$/, { words: 'It waits for a job that it depends on', outlook: 'yes' }],
  [/^PartitionTimeLimit$/, { words: "its time limit is above the partition's", outlook: 'no' }],
  [/^PartitionNodeLimit$/, { words: "its node count is outside the partition's limits", outlook: 'no' }],
  [/^(PartitionConfig|BadConstraints)$/, { words: 'no node of the partition fits the request', outlook: 'no' }],
  [
    /^(Invalid(Account|QOS)|(Account|QOS)NotAllowed)$/,
    {
      words: 'you may not use this account or QOS here',
      outlook: 'no',
      advice: () => `Change --account or the QOS. To see yours, on the cluster: ${SEE_LIMITS}`,
    },
  ],
  [
    /^QOSMin|PerJob|PerNode/,
    {
      words: 'the request is outside a limit that the site sets for one job',
      outlook: 'no',
      advice: () => `Change the request or the QOS. To see the limits, on the cluster: ${SEE_LIMITS}`,
    },
  ],
  [
    /^JobHeldAdmin$/,
    {
      words: 'It is held until an administrator releases it',
      outlook: 'blocked',
      advice: (nativeId) => `Ask the administrators why job ${nativeId} is held.`,
    },
  ],
  [
    /^JobH(eld|old)|held$/,
    {
      words: 'It is held until someone releases it with scontrol release',
      outlook: 'blocked',
      advice: (nativeId) => `Release it, on the cluster: scontrol release ${nativeId}`,
    },
  ],
  [
    /(?<!Run)Minutes|^QOSUsageThreshold$/,
    {
      words: "Your group's budget is spent",
      outlook: 'blocked',
      advice: () => 'Use another --account, or a shorter --time that fits what is left, or ask for more.',
    },
  ],
  [
    /^(QOS|Assoc|Max)/,
    {
      words: 'You or your group are at a cap, which frees as other jobs end',
      outlook: 'yes',
      advice: () => `A request above the whole cap never starts. To see the caps, on the cluster: ${SEE_LIMITS}`,
    },
  ],
  [
    /^ReqNodeNotAvail.*maintenance/,
    {
      words: 'The nodes that it needs are reserved for maintenance before it would end',
      outlook: 'yes',
      competes: true,
      advice: () => 'With a --time that ends before the maintenance, it can start sooner.',
    },
  ],
  [
    /^ReqNodeNotAvail|^NodeDown|^Nodes required/,
    { words: 'The nodes that it needs are down, drained or reserved', outlook: 'unknown', competes: true },
  ],
  [/^Partition(Down|Inactive)$/, { words: 'Its partition is not taking jobs at present', outlook: 'blocked' }],
];

export function meaningOf(reason: string): Meaning | undefined {
  return MEANINGS.find(([pattern]) => pattern.test(reason))?.[1];
}

export function explainPending(reason: string): string {
  const meaning = meaningOf(reason);
  if (!meaning) return `Slurm says ${reason}.`;
  const words = meaning.outlook === 'no' ? `${NEVER} ${meaning.words}` : meaning.words;
  return reason === 'None' ? `${words}.` : `${words} (${reason}).`;
}
