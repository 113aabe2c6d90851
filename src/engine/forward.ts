import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { messageOf, systemCode, usageError } from '../errors.ts';
import { type PortPair, parsePorts } from '../model/ports.ts';
import { publicId } from '../model/race.ts';
import { isRun, type JobRecord, type RunRecord } from '../model/record.ts';
import { isFinal } from '../model/status.ts';
import { withContext } from './context.ts';
import { decided } from './current.ts';
import { type InsideOptions, running } from './inside.ts';
import { type Job, toJob } from './job.ts';
import { poll } from './poll.ts';
import { winnerOr } from './race/entrants.ts';

const HALF_CLOSED_MS = 30_000;

export interface ForwardOptions extends InsideOptions {
  /** Each is `LOCAL:REMOTE`, or one port for both. A `LOCAL` of 0 takes any free port. By default, the job's `port`s. */
  ports?: (string | number)[];
  /** Called once connections are carried, with the ports of this machine that were taken. */
  onListening?: (ports: PortPair[]) => void;
}

/** Carries connections from this machine's localhost to ports of a job, until the job is over. */
export function forward(id: string | undefined, options: ForwardOptions = {}): Promise<Job> {
  return withContext(options, async (context) => {
    const found = await decided(context, context.find(id), options.onChange);
    const pairs = options.ports?.length
      ? options.ports.map((port) => parsePorts(String(port)))
      : (found.spec.ports ?? []);
    if (!pairs.length) throw usageError('No port is named.', `Try: sortie forward ${publicId(found)} 8888`);
    const backend = await context.backend(found.cluster);
    const carried = pairs.filter(({ local, remote }) => !backend.supports.isThisMachine || local !== remote);
    const servers: Server[] = [];
    const sockets = new Set<Socket>();
    try {
      // Before the wait, so that a port in use is told at once.
      for (const { local } of carried) servers.push(await listen(local));
      let record = await running(context, found, options);
      const open = async (run: RunRecord) =>
        (await context.backend(run.cluster)).inside.portOpener(run, options.rank ?? 0);
      let opener = open(record);
      await opener;
      let lastComplaint: string | undefined;
      for (const [index, server] of servers.entries()) {
        const { remote } = carried[index] as PortPair;
        server.removeAllListeners('connection').on('connection', (socket) => {
          sockets.add(socket.on('close', () => sockets.delete(socket)));
          carry(
            socket,
            async () => (await opener)(remote),
            (error) => {
              const complaint = `Port ${remote} of ${publicId(record)} does not answer: ${messageOf(error)}`;
              if (complaint !== lastComplaint) context.note(complaint);
              lastComplaint = complaint;
            },
          );
        });
      }
      const portOf = (pair: PortPair): number =>
        (servers[carried.indexOf(pair)]?.address() as AddressInfo | undefined)?.port ?? pair.local;
      options.onListening?.(pairs.map((pair) => ({ ...pair, local: portOf(pair) })));

      const read = (): JobRecord[] => [winnerOr(context.ledger, context.ledger.reread(record))];
      for await (const [next = record] of poll(context, read, { freshness: () => 'interval' })) {
        if (isFinal(next.status.state)) return toJob(context.ledger, next);
        const isSame = next.id === record.id && next.status.attempt === record.status.attempt;
        if (!isRun(next) || next.status.state !== 'running' || isSame) continue;
        record = next;
        opener = open(next);
        opener.catch(() => {});
      }
      return toJob(context.ledger, record);
    } finally {
      for (const server of servers) server.close();
      for (const socket of sockets) socket.destroy();
    }
  });
}

async function listen(port: number): Promise<Server> {
  const server = createServer({ allowHalfOpen: true }, (early) => early.destroy());
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
    return server;
  } catch (error) {
    const why = systemCode(error) === 'EADDRINUSE' ? 'is in use' : `cannot be used: ${messageOf(error)}`;
    throw usageError(
      `Port ${port} of this machine ${why}.`,
      'Give another as LOCAL:REMOTE, or 0:REMOTE for any free one.',
    );
  }
}

function carry(socket: Socket, open: () => Promise<Duplex>, onFailure: (error: unknown) => void): void {
  const fail = (error: unknown): void => {
    if (!socket.destroyed) onFailure(error);
    socket.destroy();
  };
  socket.on('error', () => {});
  open().then((remote) => {
    remote.on('error', fail);
    if (remote.errored) return fail(remote.errored);
    if (socket.destroyed) return void remote.destroy();
    socket.pipe(remote).pipe(socket);
    socket.on('close', () => remote.destroy());
    // Not every way in can pass on a half close, and a browser that has left would keep its channel for good.
    socket.on('end', () => socket.setTimeout(HALF_CLOSED_MS, () => socket.destroy()));
  }, fail);
}
