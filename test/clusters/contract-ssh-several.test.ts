import { arrayCases } from '../contract/arrays.ts';
import { folderCases, sweepCases } from '../contract/experiments.ts';
import { contract } from '../contract/index.ts';
import { exec, forwardCommand, forwarding, shell } from '../contract/inside.ts';
import { secrets } from '../contract/secrets.ts';
import { casesOn } from '../support/cases.ts';
import { sshTarget } from '../support/ssh-target.ts';

const lab = sshTarget('lab', ['box2', 'box1']);
contract(lab);

const it = casesOn(lab);
for (const define of [sweepCases, folderCases, arrayCases, exec, shell, forwardCommand]) define(it);
forwarding(it, '127.0.0.1');
secrets(it, () => 'There is no scheduler.');
