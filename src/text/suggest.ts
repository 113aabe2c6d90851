/** The candidate that `word` most likely misspells or abbreviates, if any is close. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const typed = word.toLowerCase();
  const ranked = [...candidates]
    .map((candidate) => ({ candidate, edits: editsBetween(typed, candidate.toLowerCase()) }))
    .sort((one, other) => one.edits - other.edits);
  const misspelt = ranked.find(({ edits }) => edits <= Math.max(1, Math.floor(typed.length / 3)));
  return (misspelt ?? ranked.find(({ candidate }) => sharesStart(typed, candidate.toLowerCase())))?.candidate;
}

export function suggestion(word: string, candidates: string[], plural: string): string {
  const meant = nearest(word, candidates);
  return meant ? `Did you mean "${meant}"?` : `The ${plural} are: ${candidates.join(', ')}.`;
}

function sharesStart(one: string, other: string): boolean {
  return Math.min(one.length, other.length) >= 3 && (one.startsWith(other) || other.startsWith(one));
}

/** Insertions, deletions, replacements and swaps of neighbours each count as one. */
function editsBetween(from: string, to: string): number {
  const width = to.length + 1;
  const table = new Uint32Array((from.length + 1) * width);
  const edits = (row: number, column: number) => table[row * width + column] as number;
  for (let row = 0; row <= from.length; row++) {
    for (let column = 0; column <= to.length; column++) {
      let least = row + column;
      if (row > 0 && column > 0) {
        const replacement = edits(row - 1, column - 1) + (from[row - 1] === to[column - 1] ? 0 : 1);
        least = Math.min(replacement, edits(row - 1, column) + 1, edits(row, column - 1) + 1);
      }
      if (row > 1 && column > 1 && from[row - 1] === to[column - 2] && from[row - 2] === to[column - 1]) {
        least = Math.min(least, edits(row - 2, column - 2) + 1);
      }
      table[row * width + column] = least;
    }
  }
  return edits(from.length, to.length);
}
