import { type JobRequest, loadConfig } from '../../src/config/index.ts';
import { admit } from '../../src/engine/admit/index.ts';
import { resolveSingle } from '../../src/engine/admit/options.ts';
import { Context } from '../../src/engine/context.ts';
import { realRuntime } from '../../src/engine/runtime.ts';
import type { RunRecord } from '../../src/model/record.ts';
import type { Status } from '../../src/model/status.ts';
import { taskStatuses } from '../../src/model/tasks.ts';
import type { World } from './world.ts';

/** A run with some of a sweep's tasks, as a backend sees a shard. The built command can work on it too. */
export interface Shard {
  id: string;
  /** Each call is a client of its own, whose record is as it was at submission. */
  takeBack(tasks: number[]): Promise<number[]>;
  /** The tasks as such a client sees them. */
  observe(): Promise<Map<number, Status>>;
  /** As the engine does it: with today's record, which then notes the answer. */
  takeBackAndRecord(tasks: number[]): Promise<number[]>;
}

export async function submitShard(world: World, only: string, request: JobRequest): Promise<Shard> {
  const options = { cwd: world.project, env: world.env, runtime: { ...realRuntime, brief: async () => {} } };
  const config = loadConfig(options);
  const resolved = resolveSingle(config, request, options);
  resolved.spec.sweep = { ...resolved.spec.sweep, only };
  const first = (await admit(new Context({ ...options, confirm: () => true }), config, { resolved })) as RunRecord;
  const scheduler = async () => (await new Context(options).backend(first.cluster)).scheduler;
  return {
    id: first.id,
    takeBack: async (tasks) => (await scheduler()).takeBack(first, tasks),
    async observe() {
      const [seen] = await (await scheduler()).observe([first]);
      const { status } = (await seen.repair?.run()) ?? seen;
      return taskStatuses({ spec: first.spec, status });
    },
    async takeBackAndRecord(asked) {
      const { ledger } = new Context(options);
      const tasks = await (await scheduler()).takeBack(ledger.reread(first) as RunRecord, asked);
      await ledger.apply(first, { type: 'taken-back', tasks });
      return tasks;
    },
  };
}
