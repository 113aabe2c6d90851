const NEVER = 'Waiting will not help:';

/** The first match wins. Slurm's list of reasons is open, so an unknown one is shown as it is. */
const MEANINGS: [RegExp, string][] = [
  [/^None$/, 'The scheduler has not looked at it yet'],
  [/^Resources$/, 'It is next in line, and waits for resources to come free'],
  [/^Priority$/, 'Jobs of higher priority are ahead of it'],
  [/^BeginTime$/, 'Its start time has not come'],
  [/^DependencyNeverSatisfied$/, `${NEVER} a job that it depends on did not end as required`],
  [/^Dependency$/, 'It waits for a job that it depends on'],
  [/^PartitionTimeLimit$/, `${NEVER} its time limit is above the partition's`],
  [/^PartitionNodeLimit$/, `${NEVER} its node count is outside the partition's limits`],
  [/^(PartitionConfig|BadConstraints)$/, `${NEVER} no node of the partition fits the request`],
  [/^(Invalid(Account|QOS)|(Account|QOS)NotAllowed)$/, `${NEVER} you may not use this account or QOS here`],
  [/^QOSMin|PerJob|PerNode/, `${NEVER} the request is outside a limit that the site sets for one job`],
  [/^JobH(eld|old)|held$/, 'It is held until someone releases it with scontrol release'],
  [/(?<!Run)Minutes|^QOSUsageThreshold$/, "Your group's budget is spent"],
  [/^(QOS|Assoc|Max)/, 'You or your group are at a cap, which frees as other jobs end'],
  [/^ReqNodeNotAvail|^NodeDown|^Nodes required/, 'The nodes that it needs are down, drained or reserved'],
  [/^Partition(Down|Inactive)$/, 'Its partition is not taking jobs at present'],
];

export function explainPending(reason: string): string {
  const meaning = MEANINGS.find(([pattern]) => pattern.test(reason))?.[1];
  if (!meaning) return `Slurm says ${reason}.`;
  return reason === 'None' ? `${meaning}.` : `${meaning} (${reason}).`;
}
