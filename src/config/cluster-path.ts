import { isAbsolute, resolve } from 'node:path';
import type { Cluster } from '../model/cluster.ts';
import type { Input } from '../text/input.ts';
import { text } from '../text/readers.ts';
import { literalTemplate } from '../text/shell-words.ts';

/** A path on a cluster. Whether it may be relative depends on the cluster, which is chosen after it is read. */
export type ClusterPath = (type: Cluster['type']) => string;

export function clusterPath(input: Input): ClusterPath {
  const path = text(input);
  return (type) => {
    if (isAbsolute(path) || /^(~(\/|$)|\$\{?[A-Za-z_])/.test(path)) return path;
    if (type === 'local') return resolve(literalTemplate(input.source.folder), path);
    throw input.refuse(
      `${JSON.stringify(path)} is relative, and the cluster has no current folder.`,
      'Start it with /, ~/ or a variable such as $SCRATCH.',
    );
  };
}
