import { NEVER, type Outlook } from '../../../model/diagnosis.ts';
import type { WaitReason } from '../../../model/status.ts';

const SEE_LIMITS = 'sacctmgr show assoc user=$USER, and sacctmgr show qos';

/** Its words, whether waiting helps, its code, and what to do about it. */
type Meaning = [words: string, outlook: Outlook, code?: WaitReason, advice?: (nativeId: string) => string];

/** Of the jobs that wait, those that are ready to start, and so have a place in the queue. */
export const COMPETES = /^(None|Resources|Priority|Licenses)$|^(ReqNodeNotAvail|NodeDown|Nodes required)/;

/** The first match wins. Slurm's list of reasons is open, so an unknown one is shown as it is. */
const MEANINGS: [RegExp, ...Meaning][] = [
  [/^None$/, 'The scheduler has not looked at it yet', 'yes'],
  [/^Resources$/, 'It is next in line, and waits for resources to come free', 'yes', 'resources'],
  [/^Priority$/, 'Jobs of higher priority are ahead of it', 'yes', 'priority'],
  [/^BeginTime$/, 'Its start time has not come', 'yes', 'hold'],
  [/^Licenses$/, 'It waits for a licence that other jobs hold', 'yes', 'resources'],
  [/^Reservation$/, 'It waits for its reservation', 'yes', 'hold'],
  [/^(Prolog|Cleaning|SchedDefer)$/, 'Slurm is getting ready to start it', 'yes'],
  [
    /^DependencyNeverSatisfied$/,
    'a job that it depends on did not end as required',
    'no',
    'impossible',
    (nativeId) => `To run it all the same, on the cluster: scontrol update job ${nativeId} dependency=`,
  ],
  [/^JobArrayTaskLimit$/, 'As many tasks run as --max-parallel allows', 'yes', 'limit'],
  [/^Dependency$/, 'It waits for a job that it depends on', 'yes', 'dependency'],
  [/^PartitionTimeLimit$/, "its time limit is above the partition's", 'no', 'impossible'],
  [/^PartitionNodeLimit$/, "its node count is outside the partition's limits", 'no', 'impossible'],
  [/^(PartitionConfig|BadConstraints)$/, 'no node of the partition fits the request', 'no', 'impossible'],
  [
    /^(Invalid(Account|QOS)|(Account|QOS)NotAllowed)$/,
    'you may not use this account or QOS here',
    'no',
    'impossible',
    () => `Change --account or the QOS. To see yours, on the cluster: ${SEE_LIMITS}`,
  ],
  [
    /^QOSMin|PerJob|PerNode/,
    'the request is outside a limit that the site sets for one job',
    'no',
    'impossible',
    () => `Change the request or the QOS. To see the limits, on the cluster: ${SEE_LIMITS}`,
  ],
  [
    /^JobHeldAdmin$/,
    'It is held until an administrator releases it',
    'blocked',
    'hold',
    (nativeId) => `Ask the administrators why job ${nativeId} is held.`,
  ],
  [
    /^JobH(eld|old)|held$/,
    'It is held until someone releases it with scontrol release',
    'blocked',
    'hold',
    (nativeId) => `Release it, on the cluster: scontrol release ${nativeId}`,
  ],
  [
    /(?<!Run)Minutes|^QOSUsageThreshold$/,
    "Your group's budget is spent",
    'blocked',
    'limit',
    () => 'Use another --account, or a shorter --time that fits what is left, or ask for more.',
  ],
  [
    /^(QOS|Assoc|Max)/,
    'You or your group are at a cap, which frees as other jobs end',
    'yes',
    'limit',
    () => `A request above the whole cap never starts. To see the caps, on the cluster: ${SEE_LIMITS}`,
  ],
  [
    /^ReqNodeNotAvail.*maintenance/,
    'The nodes that it needs are reserved for maintenance before it would end',
    'yes',
    'resources',
    () => 'With a --time that ends before the maintenance, it can start sooner.',
  ],
  [
    /^ReqNodeNotAvail|^NodeDown|^Nodes required/,
    'The nodes that it needs are down, drained or reserved',
    'unknown',
    'resources',
  ],
  [/^Partition(Down|Inactive)$/, 'Its partition is not taking jobs at present', 'blocked', 'hold'],
];

export function meaningOf(reason: string): { outlook: Outlook; advice: Meaning[3] } {
  const [, , outlook = 'unknown', , advice] = rowFor(reason);
  return { outlook, advice };
}

export function explainPending(reason: string): { why: string; waitReason?: WaitReason } {
  const [, words, , waitReason] = rowFor(reason);
  if (!words) return { why: `Slurm says ${reason}.` };
  const sentence = waitReason === 'impossible' ? `${NEVER} ${words}` : words;
  return { why: reason === 'None' ? `${sentence}.` : `${sentence} (${reason}).`, waitReason };
}

function rowFor(reason: string): [RegExp, ...Meaning] | [] {
  return MEANINGS.find(([pattern]) => pattern.test(reason)) ?? [];
}
