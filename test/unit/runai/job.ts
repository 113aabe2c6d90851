import { makeProject } from '../config/project.ts';

/** A submission to a Run:ai cluster with these lines in its table. */
export function submission(settings = '', request = {}) {
  const project = makeProject(
    { 'sortie.toml': `[clusters.rcp]\ntype = "runai"\nproject = "ada"\nimage = "app:1"\n${settings}\n` },
    { env: { TOKEN: 'hunter2' } },
  );
  const { cluster, spec } = project.adHoc({ on: 'rcp', ...request });
  return { id: 'job-abc123', project: project.root, cluster, spec };
}
