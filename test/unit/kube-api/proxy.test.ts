import { expect, test } from 'vitest';
import { proxyFromEnvironment } from '../../../src/transport/kube/proxy.ts';

// The answers are those of golang.org/x/net/http/httpproxy.
test.for([
  ['api.example.org', '', 'proxied'],
  ['localhost', '', 'direct'],
  ['127.8.0.1', '', 'direct'],
  ['[::1]', '', 'direct'],
  ['api.example.org', '*', 'direct'],
  ['api.example.org', 'a.b, EXAMPLE.org ,', 'direct'],
  ['example.org', 'example.org', 'direct'],
  ['example.org', '.example.org', 'proxied'],
  ['example.org', '*.example.org', 'proxied'],
  ['api.example.org', '*.example.org', 'direct'],
  ['api.example.org', '*example.org', 'proxied'],
  ['myexample.org', 'example.org', 'proxied'],
  ['example.org', 'example.org:443', 'direct'],
  ['example.org:6443', 'example.org:443', 'proxied'],
  ['example.org', ':443', 'proxied'],
  ['api.bücher.example', '.bücher.example', 'direct'],
  ['10.1.2.3', '10.1.2.3', 'direct'],
  ['10.1.2.3:6443', '10.1.2.3:6443', 'direct'],
  ['10.1.2.3', '10.1.2.3:6443', 'proxied'],
  ['10.1.2.3', '10.9.9.9/8', 'direct'],
  ['10.1.2.3', '10.1.3.0/24', 'proxied'],
  ['10.1.2.3', '10.0.0.0/33', 'proxied'],
  ['10.1.2.3', '.2.3', 'proxied'],
  ['10.1.2.3', '10.*', 'proxied'],
  ['[fd00::1]', 'fd00::/8', 'direct'],
  ['[fd00::1]', 'fd00:0::1', 'direct'],
  ['[fd00::1]', '[fd00:0::1]:443', 'direct'],
  ['[fd00::1]', '[fd00::1]', 'proxied'],
])('K9: %s with NO_PROXY=%j is %s', ([host, NO_PROXY, way]) => {
  const proxy = proxyFromEnvironment(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy:3128', NO_PROXY });
  expect(proxy).toBe(way === 'direct' ? undefined : 'http://proxy:3128');
});

test('K9: each scheme has its own variable, and capitals win unless they are empty', () => {
  const env = { HTTPS_PROXY: 'http://a', https_proxy: 'http://b', HTTP_PROXY: '', http_proxy: 'http://c' };
  expect(proxyFromEnvironment(new URL('https://api'), env)).toBe('http://a');
  expect(proxyFromEnvironment(new URL('http://api'), env)).toBe('http://c');
  expect(proxyFromEnvironment(new URL('https://api'), { HTTP_PROXY: 'http://a' })).toBeUndefined();
});
