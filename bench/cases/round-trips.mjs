// What a distant cluster adds to `resubmit`.
import { roundTripCase } from '../support/round-trips.mjs';

export default roundTripCase(10_000);
