import { differentialTest } from '../differential/suite.ts';

differentialTest('alpha', 'zsh');
differentialTest('alpha', 'tcsh');
differentialTest('beta', 'bash');
differentialTest('beta', 'zsh');
