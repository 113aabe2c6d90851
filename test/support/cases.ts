import type { Target } from '../contract/index.ts';
import { test } from './world.ts';

/** Gives an `it` whose cases run at once on this target, each with a cluster table of its own, as the contract's do. */
export function casesOn(target: Target, label = target.name) {
  return (title, body) =>
    test.concurrent(`${label}: ${title}`, ({ world, expect }) => {
      const cluster = target.cluster(world);
      const configure = (more) => world.use(target.name, { ...cluster, ...more });
      configure({});
      return body({ world, expect, target, configure });
    });
}

/** `through` for `world.start`: the command's stdin is this file of the project. */
export function stdinFrom(file) {
  return ['sh', '-c', 'exec "$@" <"$0"', file];
}
