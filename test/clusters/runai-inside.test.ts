import { afterAll } from 'vitest';
import { exec, forwardCommand, forwarding, shell } from '../contract/inside.ts';
import { secrets } from '../contract/secrets.ts';
import { unique } from '../support/kube-admin.ts';
import { casesOnEach, inProject, objectsOf } from '../support/runai-target.ts';

for (const it of casesOnEach(['v1-alone', 'v2-alone', 'v1', 'v2', 'api'])) exec(it);
for (const it of casesOnEach(['v2-alone', 'v1-alone', 'v1', 'v2', 'api'])) shell(it);
for (const it of casesOnEach(['v2-alone', 'v1-alone', 'v2', 'api'])) forwarding(it, '127.0.0.1');
for (const it of casesOnEach(['v1-alone', 'v2-alone', 'v1'], 0)) forwardCommand(it);

for (const it of casesOnEach(['v2', 'v1', 'api'])) {
  const stored = unique('tokens');
  afterAll(() => inProject(['delete', 'secret', stored, '--ignore-not-found']));
  secrets(it, ({ id }) => objectsOf(id, 'jobs,pods'), stored);
}
