/** A part of a project that a snapshot does not hold. */
export interface LeftBehind {
  /** Relative to the project. A folder's ends in `/`, and `FOLDER/*` stands for many of a folder's entries. */
  path: string;
  reason: 'git' | 'sortieignore' | 'credential';
}

const CAUSES: Record<LeftBehind['reason'], string> = {
  git: 'git ignores it',
  sortieignore: '.sortieignore excludes it',
  credential: 'it looks like a credential',
};

export function whyLeft({ reason }: LeftBehind): string {
  return CAUSES[reason];
}

export function howToSend({ path, reason }: LeftBehind): string {
  const pattern = `!/${path.replace(/\/\*$/, '/').replace(/[\\*?[]| $/g, '\\$&')}`;
  const send = `To send it, add the line ${pattern} at the end of .sortieignore.`;
  return reason === 'credential' ? `${send} To pass it as a secret, use --env-file or --secret-file.` : send;
}
