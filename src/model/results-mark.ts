/**
 * A file that marks its folder as one of results, which no snapshot holds.
 * In a job's `output_dir` it has the id of the job that the folder belongs to.
 */
export const RESULTS_MARK = '.sortie-results';
