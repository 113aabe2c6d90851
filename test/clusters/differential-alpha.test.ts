import { differentialTest } from '../differential/suite.ts';

differentialTest('alpha', 'bash');
