export { snapshotCommit } from './commit-snapshot.ts';
export { removeUnusedPacks } from './gc.ts';
export { packCommit, refuseIfIncomplete } from './git-pack.ts';
export { changedTrackedFiles, readGitState } from './git-state.ts';
export { refuseIfNeededUncommitted } from './needed.ts';
export { previewSnapshot } from './preview.ts';
export type { SnapshotRequest } from './request.ts';
export { packPath } from './store.ts';
export { takeSnapshot } from './take.ts';
