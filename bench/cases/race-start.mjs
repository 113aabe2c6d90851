// From the start of a race's winner on Slurm to its command running.
import { startCase } from '../support/race.mjs';

export default startCase('alpha');
