import { exec, shell } from '../contract/inside.ts';
import { casesOn } from '../support/cases.ts';
import { localTarget } from '../support/local-target.ts';

exec(casesOn(localTarget));
shell(casesOn(localTarget));
