import type { SbatchOption } from '../../index.ts';
import { nearest } from '../../text/suggest.ts';

/** The variables that sbatch reads, without `SBATCH_`. `=OPTION` follows where the option has another name. */
const WITH_VALUE = `
  ACCOUNT ACCTG_FREQ ARRAY_INX=array BATCH BURST_BUFFER=bb CLUSTER_CONSTRAINT CLUSTERS CONSTRAINT CONTAINER CONTAINER_ID
  CORE_SPEC CPU_FREQ_REQ=cpu-freq CPUS_PER_GPU DELAY_BOOT DISTRIBUTION ERROR EXCLUSIVE EXPORT GET_USER_ENV GPU_BIND
  GPU_FREQ GPUS GPUS_PER_NODE GPUS_PER_SOCKET GPUS_PER_TASK GRES GRES_FLAGS HINT INPUT JOB_NAME MEM_BIND MEM_PER_CPU
  MEM_PER_GPU MEM_PER_NODE=mem NETWORK NO_KILL OPEN_MODE OUTPUT PARTITION POWER PROFILE QOS REQ_SWITCH=switches
  RESERVATION SIGNAL THREAD_SPEC THREADS_PER_CORE TIMELIMIT=time TRES_BIND TRES_PER_TASK WAIT_ALL_NODES WCKEY`;
const SWITCHES = 'DEBUG=verbose IGNORE_PBS NO_REQUEUE OVERCOMMIT REQUEUE SPREAD_JOB USE_MIN_NODES WAIT';
/** Set and empty, these give the bare option. */
const VALUE_IS_OPTIONAL = ['exclusive', 'get-user-env', 'no-kill'];

const OPTIONS = new Map([...tableOf(WITH_VALUE, false), ...tableOf(SWITCHES, true)]);

function tableOf(words: string, isSwitch: boolean): [string, { name: string; isSwitch: boolean }][] {
  return (words.match(/\S+/g) ?? []).map((word) => {
    const [variable = '', name = variable.toLowerCase().replaceAll('_', '-')] = word.split('=');
    return [`SBATCH_${variable}`, { name, isSwitch }];
  });
}

/** What sbatch makes of a variable: an option, nothing, or nothing though the user meant it to. */
export function readSbatchVariable(variable: string, value: string): { option?: SbatchOption; warning?: string } {
  if (!variable.startsWith('SBATCH_')) return {};
  if (variable === 'SBATCH_WAIT4SWITCH')
    return { warning: 'sortie does not pass this on. Use switches = "COUNT@TIME" in sbatch_args.' };
  const known = OPTIONS.get(variable);
  if (!known) {
    const meant = nearest(
      variable.slice('SBATCH_'.length),
      [...OPTIONS.keys()].map((name) => name.slice('SBATCH_'.length)),
    );
    const fix = meant ? `Did you mean SBATCH_${meant}?` : 'Give the option in sbatch_args.';
    return { warning: `Slurm reads no such variable, so it has no effect. ${fix}` };
  }
  const { name, isSwitch } = known;
  if (!isSwitch)
    return value ? { option: { name, value } } : VALUE_IS_OPTIONAL.includes(name) ? { option: { name } } : {};
  if (/^(|yes|[+-]?0*[1-9]\d*)$/i.test(value)) return { option: { name } };
  return /^(0+|no|false|off)$/i.test(value)
    ? {}
    : { warning: `Slurm takes ${JSON.stringify(value)} for no. Write "1".` };
}
