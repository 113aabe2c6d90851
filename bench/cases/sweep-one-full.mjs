// A sweep of sleeping tasks on two clusters of which one is full, against the same on the free one.
import { spreadCase } from '../support/spread.mjs';

export default spreadCase({ isOneFull: true, ratio: 1.15 });
