import { contract } from '../contract/index.ts';
import { sshTarget } from '../support/ssh-target.ts';

contract(sshTarget('box', 'box1'));
