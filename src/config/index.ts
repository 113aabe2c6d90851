export { realPathIfAny } from '../system/local-paths.ts';
export { readTextFile } from '../system/text-file.ts';
export { isConfigured, resolveCluster } from './clusters.ts';
export type { Config } from './config.ts';
export { requireHonoured } from './honoured.ts';
export { loadConfig } from './load.ts';
export { type ConfigTables, findPlaces, type Places, type Surroundings } from './places.ts';
export { requireProjectFolder } from './project-folder.ts';
export type { JobRequest } from './request.ts';
export { resolveRerun } from './rerun.ts';
export {
  type ResolvedJob,
  type ResolvedUpload,
  resolveJob,
  resolveSecretSync,
  resolveUpload,
  type SecretRequest,
} from './resolve.ts';
export { resolveTargets, type Targets } from './stack.ts';
export { readSecretsAgain } from './variables.ts';
