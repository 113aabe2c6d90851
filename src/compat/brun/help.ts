const WAITING = `  JOB_WAIT_TMOUT  seconds to follow the job once it runs; it then goes on alone (no limit)
  JOB_DELETE      delete the Job once its results are downloaded (1)`;

export const HELP = {
  brun: `Usage: [VARIABLE=VALUE...] brun COMMAND...

Runs its arguments, as one shell line, in a Job on a copy of this folder. What that writes comes to jobs/JOB/.

  GPU             v100, a100, h100 or none (v100)
  GPU_NUMREQ      how many GPUs; GPU_NUMLIM is the same (1)
  NAME, JOBID     parts of the job's name (job, and a random number)
  JOB             the job's name (NAME-GPU-JOBID)
  IMAGE           the container image
  MAX_SEC         the time limit in seconds (900)
  WAIT            follow the job, and exit as it did (1)
${WAITING}
  CONTEXT         send a folder, and bring results back (1)
  CONTEXT_DIR     that folder (the current one)
  JOBS_DIR        where results go (./JOBS_DIR_NAME, which is jobs)
  VERBOSE         print the settings and the manifest (0); DEBUG prints the settings alone
  SORTIE_ON       a cluster of your sortie configuration (the current namespace)`,
  bjobs: 'Usage: bjobs [JOB...]\n\nLists the jobs of the namespace. With WATCH=1 it goes on to print each change.',
  bpods: 'Usage: bpods [JOB...]\n\nLists the pods of these jobs, or of all.',
  blog: 'Usage: blog [JOB...]\n\nPrints the logs of these jobs, or of all.',
  bwait: `Usage: bwait JOB\n\nFollows a job, downloads its results, and exits as it did.\n\n${WAITING}`,
  bdel: 'Usage: bdel [JOB...]\n\nStops these jobs, or all yours, downloads their results, and deletes them.',
  bqstat: "Usage: bqstat\n\nShows each of Kueue's ClusterQueues.",
  bps: 'Usage: bps [NODE...]\n\nShows the pods that hold GPUs, by node. VERBOSE=1 adds idle nodes. GPU_NODES replaces the arguments.',
};
