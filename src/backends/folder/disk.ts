import { formatBytes } from '../../text/format.ts';
import { compact, type Section, sectionNamed } from '../../transport/shell.ts';
import type { Finding } from '../backend.ts';
import script from './disk.sh?raw';
import { askRoot, type Root, rootScript } from './root.ts';

const GIB = 1024 ** 3;
/** Homes up to this size fill with a few checkpoints. */
const SMALL_HOME_BYTES = 100 * GIB;

export function describeDisk(root: Root, signal?: AbortSignal): Promise<Section[]> {
  return askRoot(root, rootScript(root, undefined, {}) + compact(script), signal);
}

/** A root on the cluster's scratch disk, if it has one. */
export function scratchRoot(disk: Section[]): string | undefined {
  const word = sectionNamed(disk, 'scratch')?.words[0];
  return word && `${word}/sortie`;
}

/** `homeIsScarce` is true on a shared cluster, where a home has a quota that `df` may not show. */
export function diskFindings(disk: Section[], homeIsScarce: boolean): Finding[] {
  const path = sectionNamed(disk, 'root')?.text ?? '';
  const [, size, free, mount] = sectionNamed(disk, 'space')?.text.match(/ (\d+) +\d+ +(\d+) +\S+ +(.*)\n/) ?? [];
  const freeBytes = Number(free) * 1024;
  const scratch = scratchRoot(disk);
  const elsewhere = `Set root = "${scratch ?? '/a/larger/disk/sortie'}" for this cluster.`;
  const finding = (level: Finding['level'], message: string, hint?: string) => ({
    subject: 'root',
    level,
    message,
    hint,
  });

  const findings: Finding[] = [];
  if (!sectionNamed(disk, 'writable')) findings.push(finding('error', `${path} cannot be written.`, elsewhere));
  else if (sectionNamed(disk, 'foreign'))
    findings.push(finding('error', `${path} holds other files.`, `Set root = "${path}/sortie".`));
  else if (freeBytes < GIB)
    findings.push(finding('warning', `${path} has only ${formatBytes(freeBytes)} free.`, elsewhere));
  else if (homeIsScarce && sectionNamed(disk, 'home') && (scratch || Number(size) * 1024 < SMALL_HOME_BYTES)) {
    findings.push(finding('warning', `${path} is in your home, which is small on most clusters.`, elsewhere));
  } else findings.push(finding('ok', `${path}${free ? `, ${formatBytes(freeBytes)} free` : ''}`));

  const mounts = sectionNamed(disk, 'mounts')?.text.split('\n') ?? [];
  if (/\bnoexec\b/.test(mounts.findLast((line) => line.split(' ')[1] === mount)?.split(' ')[3] ?? '')) {
    findings.push(finding('warning', `${mount} is mounted noexec: a job cannot run its own programs.`, elsewhere));
  }
  const lacking = disk.filter(({ name }) => name === 'lacks').map(({ words }) => words[0]);
  if (lacking.length)
    findings.push({
      subject: 'tools',
      level: 'error',
      message: `Jobs need ${lacking.join(', ')}, which the PATH lacks.`,
    });
  return findings;
}
