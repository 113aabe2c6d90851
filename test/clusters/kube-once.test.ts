import { describe } from 'vitest';
import { kubeconfigOf, SERVER, writeBeside } from '../support/api-access.ts';
import { answerStatus, apiRelay } from '../support/api-servers.ts';
import { test } from '../support/kube-site.ts';
import { sh } from '../support/site.ts';

async function behindRelay(world, kubeWith, onTestFinished) {
  const relay = await apiRelay(SERVER, onTestFinished);
  const kube = kubeWith({ kubeconfig: writeBeside(world, 'kube/config', kubeconfigOf({ cluster: relay.cluster })) });
  return { relay, kube };
}

function isRequest({ method, url }, wanted, kind) {
  return method === wanted && url.includes(`/${kind}`);
}

describe.concurrent('a submission that is cut off', () => {
  const POINTS = {
    'before its Secret is made': ['POST', 'secrets', 'unsent', false],
    'after its Secret is made': ['POST', 'secrets', 'answered', false],
    'before its Job is made': ['POST', 'jobs', 'unsent', false],
    'after its Job is made': ['POST', 'jobs', 'answered', true],
    'after its Job owns its Secret': ['PATCH', 'secrets', 'answered', true],
  };
  for (const [point, [method, kind, when, runs]] of Object.entries(POINTS)) {
    test(`${point} ${runs ? 'runs once' : 'never runs'}, and leaves nothing`, async ({
      world,
      kubeWith,
      expect,
      onTestFinished,
    }) => {
      const { relay, kube } = await behindRelay(world, kubeWith, onTestFinished);
      const run = world.start(['run', '-d', ...sh('echo ran')]);
      const kill = () => run.child.kill('SIGKILL');
      relay.intercept = (request, _, forward) => {
        if (run.child.killed || !isRequest(request, method, kind)) forward();
        else if (when === 'answered') forward(kill);
        else kill();
      };
      expect((await run.done).code).toBe(null);
      const job = await world.json(['wait']);
      expect(job).toMatchObject(runs ? { state: 'succeeded' } : { state: 'failed', reason: 'rejected' });
      expect(world.output(job.id, 'sortie.log')).toBe(runs ? 'ran\n' : '');
      await kube.cleared(job.id);
    });
  }

  test('by an expired login leaves its Secret and its volume only until the next query', async ({
    world,
    kubeWith,
    expect,
    onTestFinished,
  }) => {
    const { relay, kube } = await behindRelay(world, kubeWith, onTestFinished);
    let isExpired = false;
    relay.intercept = (request, response, forward) => {
      isExpired ||= isRequest(request, 'POST', 'jobs');
      return isExpired ? answerStatus(response, 401) : forward();
    };
    expect(await world.sortie(['run', '--', 'true'])).toMatchObject({
      code: 125,
      stderr: expect.stringContaining('login'),
    });
    isExpired = false;
    const { id } = await world.json(['status']);
    await kube.cleared(id);
  });
});
