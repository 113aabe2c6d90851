// From the start of a race's winner on Kubernetes to its command running.
import { startCase } from '../support/race.mjs';

export default startCase('kube');
