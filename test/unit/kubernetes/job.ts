import { makeProject } from '../config/project.ts';

/** A submission to a cluster with these lines in its table. */
export function submission(settings = '', request = {}) {
  const project = makeProject({
    'sortie.toml': `[clusters.kube]\ntype = "kubernetes"\nimage = "app:1"\n${settings}\n`,
  });
  const { cluster, spec } = project.adHoc({ on: 'kube', ...request });
  return { id: 'job-abc123', project: project.root, cluster, spec };
}
