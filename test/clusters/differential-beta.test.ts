import { differentialTest } from '../differential/suite.ts';

differentialTest('beta', 'tcsh');
