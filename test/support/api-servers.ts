import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';

const PEM = /-----BEGIN[^-]*-----[^-]*-----END[^-]*-----\n/g;

/** A self-signed certificate. `data` is how a kubeconfig holds it. */
export function certificateFor(address = '127.0.0.1') {
  const options = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=stand-in -addext';
  const output = execFileSync('openssl', [...options.split(' '), `subjectAltName=IP:${address}`], { stdio: 'pipe' });
  const [key, cert] = output.toString().match(PEM);
  return { key, cert, data: Buffer.from(cert).toString('base64') };
}

/** Serves on loopback until the test ends. */
export async function serve(server, onTestFinished) {
  const sockets = new Set();
  const served = {
    port: 0,
    connections: 0,
    drop() {
      for (const socket of sockets) socket.destroy();
    },
  };
  server.on('connection', (socket) => {
    served.connections++;
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  served.port = server.address().port;
  onTestFinished(() => {
    served.drop();
    server.close();
  });
  return served;
}

function splice(one, other) {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ])
    from
      .on('error', () => to.destroy())
      .on('close', () => to.end())
      .pipe(to);
}

/**
 * A relay in front of a kubeconfig's server, which sees each request. `relay.intercept(request, response, forward)`
 * may answer in the server's place; `forward(onAnswer)` passes the request on.
 */
export async function apiRelay(upstream, onTestFinished, { address, protocol } = {}) {
  const { key, cert, data } = certificateFor(address);
  const agent = new https.Agent({ keepAlive: true, ca: Buffer.from(upstream['certificate-authority-data'], 'base64') });
  onTestFinished(() => agent.destroy());
  const pass = ({ url, method, headers: { host, ...headers } }) =>
    https.request(upstream.server + url, { agent, method, headers });
  const server = https.createServer({ key, cert }, (request, response) => {
    relay.requests.push(request);
    const relayAnswer = (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
    };
    relay.intercept(request, response, (onAnswer = relayAnswer) => {
      const passed = pass(request)
        .on('response', onAnswer)
        .on('error', () => response.destroy());
      response.on('close', () => response.writableFinished || passed.destroy());
      request.pipe(passed);
    });
  });
  server.on('upgrade', (request, socket) => {
    if (!relay.interceptsUpgrades) return upgrade(request, socket);
    const response = new http.ServerResponse(request);
    response.on('finish', () => socket.end()).assignSocket(socket);
    relay.intercept(request, response, () => upgrade(request, socket));
  });
  const upgrade = (request, socket) => {
    if (protocol) request.headers['sec-websocket-protocol'] = protocol;
    const passed = pass(request)
      .on('error', () => socket.destroy())
      .on('response', () => socket.destroy());
    passed.end().on('upgrade', ({ headers }, far, head) => {
      relay.protocols.push(headers['sec-websocket-protocol']);
      const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
      socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`);
      socket.write(head);
      splice(socket, far);
    });
  };
  const served = await serve(server, onTestFinished);
  const relay = Object.assign(served, {
    cluster: { server: `https://127.0.0.1:${served.port}`, 'certificate-authority-data': data },
    requests: [],
    protocols: [],
    interceptsUpgrades: false,
    intercept: (_request, _response, forward) => forward(),
  });
  return relay;
}

export function answerStatus(response, code, headers = {}) {
  response.writeHead(code, headers).end(JSON.stringify({ kind: 'Status', code, message: http.STATUS_CODES[code] }));
}

/** A proxy whose every tunnel leads to `server`. `asked` has the addresses that clients wanted. */
export async function httpProxy(server, onTestFinished, { login, refusal } = {}) {
  const { hostname, port } = new URL(server);
  const asked = [];
  const proxy = http.createServer().on('connect', ({ url, headers }, socket) => {
    asked.push(url);
    const status = login && headers['proxy-authorization'] !== `Basic ${btoa(login)}` ? 407 : refusal;
    if (status) return socket.end(`HTTP/1.1 ${status} No\r\ncontent-length: 0\r\n\r\n`);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, net.connect(Number(port), hostname));
  });
  return { asked, url: `http://127.0.0.1:${(await serve(proxy, onTestFinished)).port}` };
}

/** The same, by SOCKS5. */
export async function socksProxy(server, onTestFinished) {
  const { hostname, port } = new URL(server);
  const asked = [];
  const proxy = net.createServer((socket) =>
    socket.once('data', () => {
      socket.write(Buffer.of(5, 0));
      socket.once('data', (wish) => {
        const host = wish[3] === 1 ? wish.subarray(4, -2).join('.') : wish.subarray(5, -2);
        asked.push(`${host}:${wish.readUInt16BE(wish.length - 2)}`);
        socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
        splice(socket, net.connect(Number(port), hostname));
      });
    }),
  );
  return { asked, url: `socks5://127.0.0.1:${(await serve(proxy, onTestFinished)).port}` };
}

/** A stand-in OIDC issuer that hands out `idToken`, and accepts each refresh token once. */
export async function oidcIssuer(idToken, onTestFinished, { secretIn = 'header' } = {}) {
  const { key, cert, data } = certificateFor();
  const issuer = { refreshes: 0, refusals: 0, isDown: false, settings: {} };
  const server = https.createServer({ key, cert }, async (request, response) => {
    const answer = (status, body) => response.writeHead(status).end(JSON.stringify(body));
    if (issuer.isDown) return answer(503, {});
    if (request.method === 'GET') return answer(200, { token_endpoint: `${url}/token` });
    const form = new URLSearchParams((await request.toArray()).join(''));
    const hasSecret =
      secretIn === 'header'
        ? request.headers.authorization === `Basic ${btoa('cli:hush')}`
        : form.get('client_secret') === 'hush';
    if (!hasSecret) return answer(401, { error: 'invalid_client' });
    if (form.get('refresh_token') === `refresh-${issuer.refreshes}`)
      return answer(200, { id_token: idToken, refresh_token: `refresh-${++issuer.refreshes}` });
    issuer.refusals++;
    answer(400, { error: 'invalid_grant' });
  });
  const url = `https://127.0.0.1:${(await serve(server, onTestFinished)).port}`;
  issuer.settings = {
    'idp-issuer-url': url,
    'idp-certificate-authority-data': data,
    'client-id': 'cli',
    'client-secret': 'hush',
    'id-token': `e30.${Buffer.from('{"exp":1}').toString('base64url')}.old`,
    'refresh-token': 'refresh-0',
  };
  return issuer;
}
