import { exec, forwardCommand, forwarding, relay, shell } from '../contract/inside.ts';
import { casesOn } from '../support/cases.ts';
import { kubeTarget } from '../support/kube-target.ts';
import { slurmTarget } from '../support/slurm-target.ts';

const [alpha, kube] = [casesOn(slurmTarget('alpha')), casesOn(kubeTarget('kube', {}))];

for (const it of [alpha, kube]) {
  exec(it);
  shell(it);
  forwardCommand(it);
  // On Slurm, only a step on the node can reach this one.
  forwarding(it, '127.0.0.1');
}
forwarding(alpha, '0.0.0.0');
relay(alpha);
exec(casesOn(slurmTarget('beta')));
