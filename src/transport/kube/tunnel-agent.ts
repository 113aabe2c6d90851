import { HttpsProxyAgent, type HttpsProxyAgentOptions } from 'https-proxy-agent';

type Connect = HttpsProxyAgent<string>['connect'];

/** Hangs up on an HTTP proxy that never answers. Its socket would otherwise keep the process from ending. */
export class TunnelAgent extends HttpsProxyAgent<string> {
  private readonly patienceMs: number;

  constructor(proxy: string, options: HttpsProxyAgentOptions<string>, patienceMs: number) {
    super(proxy, options);
    this.patienceMs = patienceMs;
  }

  override connect(...args: Parameters<Connect>): ReturnType<Connect> {
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(), this.patienceMs);
    Object.assign(this.connectOpts, { signal: silence.signal });
    return super.connect(...args).finally(() => clearTimeout(timer));
  }
}
