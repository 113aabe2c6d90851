/** The ids of the jobs whose folders, or whose tasks' folders, the paths in this text lead into. */
export function jobsNamedIn(text: string): string[] {
  return [...text.matchAll(/(?<=(?:^|\/)jobs\/+)[\w-]+/g)].map(([id]) => id);
}
