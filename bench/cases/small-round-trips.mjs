// The same for one file, where no packing goes on while the channel opens.
import { roundTripCase } from '../support/round-trips.mjs';

export default roundTripCase(1);
