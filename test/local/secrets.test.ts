import { secrets } from '../contract/secrets.ts';
import { casesOn } from '../support/cases.ts';
import { localTarget } from '../support/local-target.ts';

secrets(casesOn(localTarget), () => 'There is no scheduler.');
