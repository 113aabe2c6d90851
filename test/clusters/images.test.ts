import { readdirSync, rmSync, symlinkSync } from 'node:fs';
import { digests, newSecret, printDigests } from '../contract/secrets.ts';
import { buildImage, makeTree } from '../support/images.ts';
import { purge } from '../support/purge.ts';
import { HELD, sh, test } from '../support/site.ts';
import { until } from '../support/world.ts';

/** Shell text that makes that tree a Docker image's `layer.tar` and `config.json`. */
function makeLayer(site, name) {
  return `${makeTree(site, name)}; tar -C ${name} -cf layer.tar .
    printf '{"architecture":"%s","os":"linux","config":{},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \\
      "$(dpkg --print-architecture)" "$(sha256sum layer.tar | cut -c-64)" >config.json`;
}

/** Runs Debian's Docker registry on the site's loopback, until `stop` or the test's end. */
async function startRegistry(site) {
  const storage = { filesystem: { rootdirectory: `${site.dir}/registry` } };
  site.write('registry.yml', JSON.stringify({ version: '0.1', storage, http: { addr: '127.0.0.1:0' } }));
  await site.ssh(`cd ${site.dir}
    (docker-registry serve registry.yml & ${site.gate('stop')}; kill $!; wait; touch stopped) >registry.log 2>&1 </dev/null &`);
  const host = await until('the registry', () => /listening on ([\d.:]+)/.exec(site.lines('registry.log').join())?.[1]);
  const stop = () => {
    site.write('stop');
    return site.appears('stopped');
  };
  return { host, stop };
}

/** Makes `app:dev` the image whose `/name` is this, and gives its digest. */
async function push(site, host, name) {
  site.write('push.py', PUSH);
  return (await site.ssh(`${makeLayer(site, name)}; gzip -f layer.tar; python3 push.py ${host}`)).trim();
}

const PUSH = `
import hashlib, json, sys
from urllib.request import ProxyHandler, Request, build_opener
def call(method, url, data=b"", kind="application/octet-stream"):
    return build_opener(ProxyHandler({})).open(Request(url, data, {"Content-Type": kind}, method=method)).headers
def blob(file, kind):
    data = open(file, "rb").read()
    digest = "sha256:" + hashlib.sha256(data).hexdigest()
    call("PUT", call("POST", base + "blobs/uploads/")["Location"] + "&digest=" + digest, data)
    return {"mediaType": "application/vnd.docker." + kind, "size": len(data), "digest": digest}
base, kind = f"http://{sys.argv[1]}/v2/app/", "application/vnd.docker.distribution.manifest.v2+json"
parts = {"config": blob("config.json", "container.image.v1+json"), "layers": [blob("layer.tar.gz", "image.rootfs.diff.tar.gzip")]}
manifest = json.dumps({"schemaVersion": 2, "mediaType": kind, **parts}).encode()
print(call("PUT", base + "manifests/dev", manifest, kind)["Docker-Content-Digest"])
`;

test.concurrent('a job keeps its image, and has its folders, variables and secrets in it', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  await Promise.all(['old', 'new'].map((name) => buildImage(site, name)));
  symlinkSync('old.sif', site.path('current.sif'));
  for (const name of ['bound', 'linked', 'cache', 'unbound']) site.write(`${name}/file`, `${name}\n`);
  site.configure({ links: { data: `${site.dir}/linked` }, paths: { CACHE: `${site.dir}/cache` } });
  const { value } = newSecret();
  const flags = ['-i', `${site.dir}/current.sif`, '--bind', `${site.dir}/bound:/in:ro`, '-e', `PLAIN=${value}`];
  const line = `cat /name /in/file data/file $CACHE/file; [ -e ${site.dir}/unbound ] || echo hidden
    ${printDigests('PLAIN', 'TOKEN')}; until [ -e go ]; do sleep 0.2; done; exit 3`;
  const job = await world.json(['run', '-d', HELD, ...flags, '--secret', 'TOKEN', ...sh(line)], {
    env: { TOKEN: value },
  });
  for (const name of ['current.sif', 'old.sif']) rmSync(site.path(name));
  symlinkSync('new.sif', site.path('current.sif'));
  await site.admin(`scontrol release ${job.nativeId}`);

  const inside = await world.sortie(['exec', job.id, ...sh(`cat /name; ${printDigests('TOKEN')}`)]);
  expect(inside).toMatchObject({ code: 0, stdout: `old\n${digests(value)}` });
  await world.sortie(['exec', job.id, '--', 'touch', 'go']);
  expect(await world.json(['wait', job.id])).toMatchObject({ reason: 'exit', exitCode: 3 });
  expect(world.output(job.id, 'sortie.log')).toBe(`old\nbound\nlinked\ncache\nhidden\n${digests(value, value)}`);
});

test.concurrent('prepare runs in the image, and so does each rank, also in a clean environment', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  await buildImage(site, 'app');
  world.write({ 'requirements.txt': '' });
  site.configure({ image: `${site.dir}/app.sif`, prepare: 'cp /name built', container_options: ['--cleanenv'] });
  const line = 'echo $NODE_RANK/$NNODES $PET_NPROC_PER_NODE $(cat /name "$SORTIE_PREPARED/built")';
  const run = await world.sortie(['run', '--nodes', '2', ...sh(line)]);
  expect(run.stdout.split('\n').sort(), run.stderr).toEqual(['', '0: 0/2 1 app app', '1: 1/2 1 app app']);
});

test.concurrent('a replaced image gets a new environment, and an old one outlasts a purge of the root', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  await Promise.all(['app', 'new'].map((name) => buildImage(site, name)));
  site.configure({ image: `${site.dir}/app.sif`, prepare: 'cp /name built' });
  const command = sh('cat "$SORTIE_PREPARED/built"');
  expect((await world.sortie(['run', ...command])).stdout).toBe('app\n');

  await site.ssh(`cd ${site.dir}; mv new.sif app.sif; touch -d '60 days ago' app.sif`);
  const job = await world.json(['run', '-d', HELD, ...command]);
  purge(site.path('root'));
  await site.admin(`scontrol release ${job.nativeId}`);
  await world.json(['wait', job.id]);
  expect(world.output(job.id, 'sortie.log')).toBe('new\n');
});

test.concurrent('an image from elsewhere is converted once, and an archive again when it is replaced', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha');
  await site.ssh(`${makeLayer(site, 'docker')}
    echo '[{"Config":"config.json","RepoTags":["app:1"],"Layers":["layer.tar"]}]' >manifest.json
    tar -cf app.tar manifest.json config.json layer.tar`);
  const run = () => world.sortie(['run', '-i', `docker-archive:${site.dir}/app.tar`, '--', 'cat', '/name']);
  expect(await run()).toMatchObject({ code: 0, stdout: 'docker\n', stderr: expect.stringContaining('Converting') });
  await site.ssh(`tar -C ${site.dir} -cf ${site.dir}/app.tar layer.tar config.json manifest.json`);
  expect(await run()).toMatchObject({ code: 0, stderr: expect.stringContaining('Converting') });
  site.remove('app.tar');
  expect(await run()).toMatchObject({ code: 0, stdout: 'docker\n', stderr: expect.not.stringContaining('Converting') });
  expect(readdirSync(site.path('root/images'))).toHaveLength(1);
});

test.concurrent('a job gets the image that its tag names at submission', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha', { login_setup: 'export APPTAINER_NOHTTPS=1' });
  const { host, stop } = await startRegistry(site);
  const words = (image) => ['-i', `${host}/${image}`, '--', 'cat', '/name'];
  const run = async (image) => {
    const { stdout, stderr } = await world.sortie(['run', ...words(image)]);
    return [stdout || stderr, stderr.includes('Converting')];
  };
  const digest = await push(site, host, 'first');
  expect(await run('app:dev')).toEqual(['first\n', true]);
  expect(await run('app:dev')).toEqual(['first\n', false]);
  const queued = await world.json(['run', '-d', HELD, ...words('app:dev')]);

  await push(site, host, 'second');
  expect(await run('app:dev')).toEqual(['second\n', true]);
  expect(await run(`app@${digest}`)).toEqual(['first\n', true]);
  await site.admin(`scontrol release ${queued.nativeId}`);
  await world.json(['wait', queued.id]);
  expect(world.output(queued.id, 'sortie.log')).toBe('first\n');

  await stop();
  expect(await run(`app@${digest}`)).toEqual(['first\n', false]);
  const refused = await world.sortie(['run', ...words('app:dev')]);
  expect(refused).toMatchObject({ code: 125, stderr: expect.stringContaining('could not get the current version') });
  const [, copy] = /image = "(.*)"/.exec(refused.stderr);
  expect((await world.sortie(['run', '-i', copy, '--', 'cat', '/name'])).stdout).toBe('second\n');
});

test.concurrent('a job that this machine holds keeps the image of its submission', async ({
  world,
  siteOn,
  expect,
}) => {
  const site = siteOn('alpha', { login_setup: 'export APPTAINER_NOHTTPS=1' });
  const { host, stop } = await startRegistry(site);
  await push(site, host, 'first');
  await Promise.all(['old', 'new'].map((name) => buildImage(site, name)));
  symlinkSync('old.sif', site.path('current.sif'));
  const earlier = await world.submit(['--on', 'local', '--', 'sleep', '600']);
  const words = (image) => ['-i', image, '--', 'cat', '/name'];
  const tagged = await world.submit(['--after-any', earlier, ...words(`${host}/app:dev`)]);
  const linked = await world.submit(['--after-any', earlier, ...words(`${site.dir}/current.sif`)]);

  await push(site, host, 'second');
  expect((await world.sortie(['run', ...words(`${host}/app:dev`)])).stdout).toBe('second\n');
  await stop();
  rmSync(site.path('current.sif'));
  symlinkSync('new.sif', site.path('current.sif'));
  await world.json(['cancel', earlier]);
  for (const id of [tagged, linked]) await world.json(['wait', id]);
  expect([tagged, linked].map((id) => world.output(id, 'sortie.log'))).toEqual(['first\n', 'old\n']);

  await world.json(['gc']);
  const left = readdirSync(site.path('root/images'), { recursive: true });
  expect(left.filter((path) => path.includes('held-'))).toEqual([]);
});

test.concurrent('an image that is missing or broken is named as the cause', async ({ world, siteOn, expect }) => {
  const site = siteOn('alpha');
  site.write('broken.sif', 'no image');
  const run = (image) => world.sortie(['run', '-i', image, '--', 'true']);
  const says = (text) => ({ code: 125, stderr: expect.stringContaining(text) });
  expect(await run(`${site.dir}/absent.sif`)).toMatchObject(says(`there is no image ${site.dir}/absent.sif`));
  expect(await run(`docker-archive:${site.dir}/absent.tar`)).toMatchObject(says('could not convert'));
  expect(await run(`${site.dir}/broken.sif`)).toMatchObject({ code: 125, stdout: expect.stringContaining('FATAL') });
});
