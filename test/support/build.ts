import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Builds the command once for a test run, so that the tests drive what users install. */
export default function build(project) {
  const dist = mkdtempSync(join(tmpdir(), 'sortie-dist-'));
  execFileSync(process.execPath, ['scripts/build.mjs', dist], { stdio: 'inherit' });
  project.provide('dist', dist);
  return () => rmSync(dist, { recursive: true, force: true });
}
