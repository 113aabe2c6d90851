import { contract } from '../contract/index.ts';
import { localTarget } from '../support/local-target.ts';

contract(localTarget);
