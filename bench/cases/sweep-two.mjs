// A sweep of sleeping tasks on two clusters with eight GPUs each, against the same on one of them.
import { spreadCase } from '../support/spread.mjs';

export default spreadCase({ isOneFull: false, ratio: 0.6 });
