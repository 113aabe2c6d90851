import { BlockList, isIP } from 'node:net';

/** The proxy that the environment gives for a URL, by the rules of Go's HTTP client and so of kubectl. */
export function proxyFromEnvironment(url: URL, env: NodeJS.ProcessEnv): string | undefined {
  const proxy = url.protocol === 'https:' ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  const exceptions = (env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',');
  const isLoopback = host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));
  if (!proxy || isLoopback || exceptions.some((rule) => exempts(rule.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

function exempts(rule: string, host: string, port: string): boolean {
  if (rule === '*') return true;
  const [network = '', bits] = rule.split('/');
  if (isIP(network)) return isIP(host) === isIP(network) && inSubnet(host, network, bits);
  const [, name = '', rulePort] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(rule) ?? [];
  if (!name || (rulePort && rulePort !== port)) return false;
  const suffix = name.replace(/^\*/, '');
  return suffix.startsWith('.')
    ? host.endsWith(suffix)
    : host === suffix || (!isIP(host) && host.endsWith(`.${suffix}`));
}

function inSubnet(address: string, network: string, bits: string | undefined): boolean {
  const [family, width] = isIP(network) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = bits === undefined ? width : /^\d+$/.test(bits) ? Number(bits) : width + 1;
  if (prefix > width) return false;
  const list = new BlockList();
  list.addSubnet(network, prefix, family);
  return list.check(address, family);
}
