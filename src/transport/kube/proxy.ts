import { BlockList, isIP } from 'node:net';
import { domainToASCII } from 'node:url';

const LOOPBACK = ['127.0.0.0/8', '::1'];

/** The proxy that the environment gives for a URL, by the rules of Go's HTTP client and so of kubectl. */
export function proxyFromEnvironment(url: URL, env: NodeJS.ProcessEnv): string | undefined {
  const proxy = url.protocol === 'https:' ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  const host = hostOf(url);
  if (!proxy || host === 'localhost') return undefined;
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  const rules = [...LOOPBACK, ...(env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',')];
  if (rules.some((rule) => exempts(rule.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

/** Without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

function exempts(rule: string, host: string, port: string): boolean {
  if (rule === '*') return true;
  const [, network, bits] = /^(.*)\/(\d+)$/.exec(rule) ?? [];
  if (network) return inSubnet(host, network, Number(bits));
  const [, name = rule, rulePort] = /^\[(.*)\]:(\d*)$/.exec(rule) ?? /^([^:]*):(\d*)$/.exec(rule) ?? [];
  if (!name || (rulePort && rulePort !== port)) return false;
  if (isIP(host)) return inSubnet(host, name, undefined);
  const domain = name.replace(/^\*\./, '.');
  const suffix = /[^ -~]/.test(domain) ? domainToASCII(domain) : domain;
  return suffix.startsWith('.') ? host.endsWith(suffix) : `.${host}`.endsWith(`.${suffix}`);
}

function inSubnet(address: string, network: string, bits: number | undefined): boolean {
  const [family, width] = isIP(network) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (!isIP(network) || isIP(network) !== isIP(address) || (bits ?? width) > width) return false;
  const list = new BlockList();
  list.addSubnet(network, bits ?? width, family);
  return list.check(address, family);
}
