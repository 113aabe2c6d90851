import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { KubeApi } from '../../../src/transport/kube/api.ts';
import { loadContext, reloadContext } from '../../../src/transport/kube/kubeconfig.ts';
import { serve } from '../../support/api-servers.ts';
import { test } from '../../support/folder.ts';

const SECRET = 'sha256~secret';
const textOf = ({
  server = 'https://127.0.0.1:6443',
  cluster = '',
  user = `token: ${SECRET}`,
} = {}) => `current-context: lab
contexts:
- name: lab
  context: { cluster: one, user: ada, namespace: research }
clusters:
- name: one
  cluster:
    server: ${server}
    ${cluster}
users:
- name: ada
  user:
    ${user}
`;

function load(folder, content, wanted?) {
  writeFileSync(join(folder, 'config'), content);
  return loadContext([join(folder, 'config')], wanted, {});
}

const clientOf = (folder, content) =>
  new KubeApi({ cluster: 'lab', context: load(folder, content), env: {}, home: folder, interactive: false });

test.for([
  ['CRLF and a byte order mark', `\ufeff${textOf().replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${textOf()}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\ufeff${textOf()}`, 'utf16le').swap16()],
  ['JSON with tabs', JSON.stringify(parse(textOf()), null, '\t')],
  ['a second document', `---\n${textOf()}---\nother: 1\n`],
  ['null and unknown fields', textOf({ cluster: 'extensions: null\n    later: [1]' })],
  ['a merge key', `base: &base { token: ${SECRET} }\n${textOf({ user: '<<: *base' })}`],
])('a kubeconfig with %s reads the same', ([, content], { folder }) => {
  expect(load(folder, content)).toEqual(load(folder, textOf()));
});

test('flags take the words of YAML 1.1', ({ folder }) => {
  const flag = (word) =>
    load(folder, textOf({ cluster: `insecure-skip-tls-verify: ${word}` })).server.entry['insecure-skip-tls-verify'];
  expect(['yes', 'true', 'no', '"false"'].map(flag)).toEqual([true, true, false, false]);
});

test.for([
  ['', /has no current context/],
  [SECRET, /the kubeconfig must be a mapping/],
  [textOf({ user: `token: "${SECRET}` }), /config:\d+: this is not valid YAML/],
  [textOf({ user: `token: *${SECRET}` }), /not valid YAML/],
  [textOf().replace('name: lab', 'name: lap'), /no context "lab".*Did you mean "lap"/],
  [textOf({ server: '' }), /server of the cluster "one" is missing/],
  [textOf({ server: 'ftp://127.0.0.1' }), /not a server's address/],
  [textOf({ cluster: `proxy-url: ftp://ada:${SECRET}@127.0.0.1` }), /proxy .* not a valid address/],
  [textOf({ cluster: 'certificate-authority-data: DATA+OMITTED' }), /authority is not a certificate/],
  [textOf({ cluster: 'certificate-authority: absent.crt' }), /cannot be read.*absent.crt/],
  [textOf({ user: `token: [${SECRET}]` }), /token of the user "ada" must be text/],
  [textOf({ user: `token: "${SECRET}\\nmore"` }), /line break/],
  [textOf({ user: 'tokenFile: absent' }), /tokenFile cannot be read/],
  [textOf({ user: 'client-key-data: AAAA' }), /one is missing/],
  [textOf({ user: 'client-key-data: AAAA\n    client-certificate-data: AAAA' }), /not a pair/],
  [textOf({ user: 'exec: { args: [a] }' }), /exec.command of the user "ada" is missing/],
  [textOf({ user: 'exec: { command: a, args: b }' }), /exec.args .* must be a list/],
])('malformed kubeconfig %# gives a cause and a fix', async ([content, words], { folder, onTestFinished }) => {
  const { port } = await serve(createServer(), onTestFinished);
  const ask = async () => clientOf(folder, content.replace(':6443', `:${port}`)).call('/version');
  const error = await ask().catch((thrown) => thrown);
  expect(error).toMatchObject({ kind: 'usage', hint: expect.any(String) });
  expect(`${error.message} ${error.hint}`).toMatch(words);
  expect(error.message).not.toContain(SECRET);
});

test('any value in any place is either read or refused as a mistake', ({ folder }) => {
  const whole = textOf({ user: 'exec: { command: a, args: [b], env: [{ name: c, value: d }] }' });
  const placesIn = (table) =>
    Object.entries(table).flatMap(([key, value]) => [
      [table, key],
      ...(typeof value === 'object' ? placesIn(value) : []),
    ]);
  const property = fc.property(fc.nat(), fc.jsonValue({ maxDepth: 2 }), (index, value) => {
    const config = parse(whole);
    const places = placesIn(config);
    const [table, key] = places[index % places.length];
    table[key] = value;
    try {
      return typeof clientOf(folder, stringify(config)).context.namespace === 'string';
    } catch (error) {
      return error.kind === 'usage';
    }
  });
  expect(fc.check(property, { seed: 20261225, numRuns: 300 }).counterexample).toBeNull();
});

test('a context that now leads to another server is not reloaded', ({ folder }) => {
  const context = load(folder, textOf());
  load(folder, textOf({ server: 'https://127.0.0.1:7443' }));
  expect(() => reloadContext(context, {})).toThrow(/now leads to https:\/\/127.0.0.1:7443/);
});

test("a plain http server gets no credentials, and keeps its address's path", async ({ folder, onTestFinished }) => {
  const echo = createServer(({ url, headers }, response) => response.end(JSON.stringify([url, headers.authorization])));
  const { port } = await serve(echo, onTestFinished);
  const api = clientOf(folder, textOf({ server: `http://127.0.0.1:${port}/k8s/c-1/` }));
  expect(await api.call('/version')).toEqual(['/k8s/c-1/version', null]);
});
