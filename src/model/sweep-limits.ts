/** How many of a sweep's tasks run at once in pods, unless `max_parallel` says otherwise. */
export const POD_SWEEP_PARALLELISM = 32;
