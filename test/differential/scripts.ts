// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the shell expands these
/** Batch scripts in the idioms of clusters' documentation. None may print what differs between two runs by sbatch. */
export interface Script {
  /** Its `#SBATCH` lines, without that word. A line that starts with `#` stays as it is. */
  directives?: string[];
  body: string;
  interpreter?: string;
  args?: string[];
  /** Its place in the project, if not `NAME.sh`, and the folder that it is submitted from. */
  path?: string;
  from?: string;
  /** What sbatch's run must give, so that two runs which fail alike do not pass. */
  status?: number;
  leaves: string;
}

const TWO_NODES = ['--nodes=2', '--ntasks-per-node=1'];

const FIELD = `field() { scontrol show job "$SLURM_JOB_ID" | awk -F= -v key="$1" '$1 ~ "^ *" key "$" { print $2 }'; }`;

const MEETING = `import os, signal, socket, time
signal.alarm(30)
place = (socket.gethostname(), int(os.environ["MASTER_PORT"]))
if os.environ.get("NODE_RANK", os.environ["SLURM_NODEID"]) == "0":
    print(socket.create_server(("", place[1])).accept()[0].recv(99).decode())
else:
    while True:
        try:
            socket.create_connection(place).send(b"rank 1 has joined")
            break
        except OSError:
            time.sleep(0.2)
`;

/** The other files of the project. */
export const FILES = {
  'data/numbers.txt': '3\n1\n2\n',
  'data/shards.txt': 'zero\none\ntwo\nthree\nfour\nfive\n',
  'jobs/common.sh': 'GREETING="from beside the script"\n',
  'logs/README': 'Slurm 22.05 makes no folder for a log.\n',
  'meet.py': MEETING,
  'old.log': 'an earlier run\n',
};

export const SCRIPTS: Record<string, Script> = {
  serial: {
    directives: ['--job-name=serial_test', '--ntasks=1', '--mem=200M', '--time=00:05:00', '--output=serial_%j.log'],
    body: 'pwd; echo "$SLURM_JOB_NAME"; sort -n data/numbers.txt >sorted.txt; echo done >&2',
    leaves: 'serial_test\ndone',
  },
  bare: {
    body: 'echo "$SLURM_JOB_NAME in $SLURM_SUBMIT_DIR"; umask; ulimit -n; read -r line || echo no input',
    leaves: 'bare.sh in',
  },
  arguments: { body: `printf '<%s>' "$@"`, args: ['a b', '', '$HOME', '--flag'], leaves: '<a b><><$HOME><--flag>' },
  'exit-code': { body: 'set -euo pipefail\necho before\n(exit 42)\necho after', status: 42, leaves: 'before' },
  'failed-step': { body: 'srun sh -c "exit 3" 2>/dev/null; echo "step gave $?"', leaves: 'step gave 3' },
  modules: {
    interpreter: '/bin/bash -l',
    body: 'type module >/dev/null 2>&1 || source "$MODULESHOME/init/bash"\nmodule purge\nmodule load demo\necho "demo: $DEMO_LOADED"\nsrun printenv DEMO_LOADED',
    leaves: 'demo: yes\nyes',
  },
  'module-init': {
    body: 'source /usr/share/modules/init/bash\nmodule load demo\nmodule -t list 2>&1 | grep demo',
    leaves: 'demo',
  },
  conda: {
    body: 'source "$(dirname "$CONDA_EXE")/../etc/profile.d/conda.sh"\nconda activate ml\nsrun printenv CONDA_DEFAULT_ENV',
    leaves: 'ml',
  },
  openmp: {
    directives: ['-N 1 -n 1 -c 2', '--mem-per-cpu=100'],
    body: 'export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}\nsrun --cpus-per-task=$SLURM_CPUS_PER_TASK printenv OMP_NUM_THREADS',
    leaves: '2',
  },
  gpu: { directives: ['--gres=gpu:1'], body: 'echo "$CUDA_VISIBLE_DEVICES" | tr , "\\n" | wc -l', leaves: '1' },
  steps: {
    directives: ['--ntasks=2', '--nodes=1', '--mem-per-cpu=100'],
    body: 'for part in a b; do srun --exact -n1 -o "step-$part.txt" echo "$part" & done\nwait\nsrun -n1 -o old.log echo new',
    leaves: 'new',
  },
  'two-nodes': {
    directives: TWO_NODES,
    body: `srun sh -c 'echo \${NODE_RANK:-$SLURM_NODEID} of $SLURM_NTASKS' | sort\nsrun -N1 -n1 -r1 env -0 >step.env`,
    leaves: '0 of 2\n1 of 2',
  },
  rendezvous: {
    directives: TWO_NODES,
    body: `export MASTER_ADDR=\${MASTER_ADDR:-$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)}
export MASTER_PORT=$((10000 + SLURM_JOB_ID % 9000))\necho "$MASTER_ADDR"\nsrun python3 meet.py`,
    leaves: 'rank 1 has joined',
  },
  mpi: {
    directives: ['--nodes=2', '--ntasks=2'],
    interpreter: '/bin/bash -l',
    body: `PATH=/opt/testbed/mpi/bin:$PATH
srun python -c 'from mpi4py import MPI; print("sum", MPI.COMM_WORLD.allreduce(1))' | uniq`,
    leaves: 'sum 2',
  },
  'node-range': {
    directives: ['--nodes=1-2', '--ntasks=1', '--use-min-nodes'],
    body: 'echo "$SLURM_NNODES"',
    leaves: '1',
  },
  heterogeneous: {
    directives: ['-n1 -c1', 'hetjob', '-n1 -c2'],
    body: 'echo "$SLURM_HET_SIZE parts"; srun --het-group=1 printenv SLURM_JOB_CPUS_PER_NODE_HET_GROUP_1',
    leaves: '2 parts',
  },
  'warning-trap': {
    // Slurm signals once, up to 30 seconds early. A signal that is due at the start may come before the script does.
    directives: ['--time=2', '--signal=B:USR1@80'],
    body: `trap 'echo saved >checkpoint; kill $!; exit 0' USR1\nsleep 100 &\nwait\nexit 1`,
    leaves: 'saved',
  },
  'exit-trap': {
    body: `work=$(mktemp -d)\ntrap 'cp "$work/result" "$SLURM_SUBMIT_DIR"' EXIT\ncd "$work"; echo kept >result; exit 7`,
    status: 7,
    leaves: 'kept',
  },
  requeue: {
    directives: ['--open-mode=append', '-o run.log', '-e /dev/null'],
    body: 'echo "restart ${SLURM_RESTART_COUNT:-0}"\n[ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue "$SLURM_JOB_ID"; sleep 60; }',
    leaves: 'restart 0\nrestart 1',
  },
  'requeue-truncates': {
    directives: ['--requeue'],
    body: 'echo "restart ${SLURM_RESTART_COUNT:-0}"\n[ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue "$SLURM_JOB_ID"; sleep 60; }',
    leaves: 'restart 1',
  },
  array: {
    directives: ['--job-name=shards', '--array=1-5:2%2', '--output=logs/%x_%A_%a.out', '--error=logs/%A_%3a.err'],
    body: `${FIELD}\nsed -n "$((SLURM_ARRAY_TASK_ID + 1))p" data/shards.txt\necho "$SLURM_JOB_NAME $(field WorkDir) $(field Command)" >&2`,
    leaves: 'three',
  },
  'array-default-output': { directives: ['-a 7,9'], body: 'echo "task $SLURM_ARRAY_TASK_ID"', leaves: 'task 9' },
  'export-none': {
    directives: ['--export=NONE'],
    interpreter: '/bin/bash -l',
    body: `export MINE=1\nsrun /bin/sh -c 'echo "first \${MINE-unset}"'\nunset SLURM_EXPORT_ENV\nsrun sh -c 'echo "then $MINE"'`,
    leaves: 'first unset\nthen 1',
  },
  'export-list': {
    directives: ['--export=ALL,SEED=7'],
    body: 'echo "seed $SEED, $FROM_PROFILE, $FROM_TERMINAL"',
    leaves: 'seed 7, profile, terminal',
  },
  'get-user-env': { directives: ['--get-user-env'], body: 'echo "$FROM_PROFILE"', leaves: 'profile' },
  zsh: { interpreter: '/usr/bin/zsh', body: 'parts=(a b)\nprint -l $parts[2] ${SLURM_JOB_NAME:r}', leaves: 'b\nzsh' },
  tcsh: {
    interpreter: '/usr/bin/tcsh -f',
    body: 'setenv COUNT 2\nsrun printenv COUNT\nexit 5',
    status: 5,
    leaves: '2',
  },
  python: {
    interpreter: '/usr/bin/env python3',
    directives: ['-J py', '-e py.err'],
    body: 'import os, sys\nprint(os.environ["SLURM_JOB_NAME"], os.getcwd())\nsys.exit("gave up")',
    status: 1,
    leaves: 'gave up',
  },
  'self-location': {
    path: 'jobs/locate.sh',
    body: `${FIELD}\nscript=$(field Command)\nsource "$(dirname "$script")/common.sh"
echo "$GREETING $script $(field WorkDir)"; cmp "$script" "$0"; echo "$(field StdOut)" >where`,
    leaves: 'from beside the script',
  },
  'own-log': {
    directives: ['-o logs/%x.out'],
    body: `${FIELD}\necho first\ncp "$(field StdOut)" copy.txt`,
    leaves: 'first',
  },
  'copied-log': {
    body: 'for line in $(seq 50); do echo "line $line"; cp "slurm-$SLURM_JOB_ID.out" copy.txt; tail -n 1 copy.txt; done\nmv slurm-*.out done.log; echo moved',
    leaves: 'line 50\nline 50\nmoved',
  },
  'job-name': {
    directives: [`--job-name="fit, v2 | 'b' 100%"`, '--dependency=singleton', '--comment=mine', '-o %x.out'],
    body: 'mkdir -p "ckpt/$SLURM_JOB_NAME"; squeue -h -j "$SLURM_JOB_ID" -o "%j %k" >"ckpt/$SLURM_JOB_NAME/last"',
    leaves: "fit, v2 | 'b' 100% mine",
  },
  chain: {
    directives: ['-J link', '-o chain.out', '--open-mode=append'],
    body: 'echo "link ${1:-1} of $SLURM_JOB_NAME"\n[ -n "$1" ] || LINK=2 sbatch --quiet --wait -o second.out "$0" 2',
    leaves: 'link 2 of link',
  },
  'stdout-is-data': {
    directives: ['--output=data.bin', '--error=err.txt'],
    body: `printf 'a\\0\\377\\r\\nb'; echo warning >&2; seq 30000; srun sh -c 'printf c; echo d >&2'`,
    leaves: 'warning\nd',
  },
  input: { directives: ['--input=data/numbers.txt', '-e sort.err'], body: 'sort -rn', leaves: '3\n2\n1' },
  patterns: {
    directives: ['-J pat', '-o %x-%j-%J-%A-%a-%9j-%3n-%2t-%s-%u-%N-%%j-%z-%4z.out', '-e plain\\\\%j.err'],
    body: 'echo out; echo err >&2',
    leaves: 'out',
  },
  discarded: { directives: ['-o /dev/null', '-e none'], body: 'echo gone; echo stays >file', leaves: 'stays' },
  truncated: { directives: ['-o old.log', '--open-mode=truncate'], body: 'echo fresh', leaves: 'fresh' },
  appended: {
    directives: ['-o old.log', '--open-mode=append'],
    body: 'echo more',
    leaves: 'an earlier run\nmore',
  },
  'chdir-here': { directives: ['-D .', '-o %x-%n.out'], body: 'pwd', leaves: 'PROJECT' },
  chdir: {
    path: 'jobs/chdir.sh',
    from: 'jobs',
    directives: ['--chdir=../data'],
    body: 'head -n 1 shards.txt; pwd -P; echo "$SLURM_SUBMIT_DIR"',
    leaves: 'zero\nPROJECT/data\nPROJECT/jobs',
  },
  'chdir-absolute': {
    directives: ['-D /tmp', '-o /dev/null'],
    body: 'pwd >"$SLURM_SUBMIT_DIR/started-in"',
    leaves: '/tmp',
  },
  'login-variables': {
    directives: ['--partition=main', '--mail-type=END,FAIL', '--mail-user=ada@example.org', '--nice=1', '--no-requeue'],
    body: `echo "$SLURM_JOB_PARTITION"; scontrol show job "$SLURM_JOB_ID" | grep -Eo '(Requeue|Nice|MailType)=[^ ]*'`,
    leaves: 'hidden',
  },
  'short-limit': { directives: ['--time=0:02'], body: 'sleep 4; squeue -h -j "$SLURM_JOB_ID" -o %l', leaves: '1:00' },
  pbs: {
    directives: ['#PBS -N ported', '#PBS -l nodes=1:ppn=2,walltime=00:03:00,mem=300mb', '#PBS -j oe -o pbs.out'],
    body: 'squeue -h -j "$SLURM_JOB_ID" -o "%j %l %C %m"',
    leaves: 'ported 3:00 2 300M',
  },
};
