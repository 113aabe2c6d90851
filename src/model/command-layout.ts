import { keysIn, type Piece, piecesOf, type Use } from '../text/placeholders.ts';
import { evaluatorOf, hazardsOf, isPosixShell, scriptIndex } from '../text/shell-calls.ts';
import { fillShell } from '../text/shell-filling.ts';
import type { BatchScript, Command } from './spec.ts';

/** A command, cut at its placeholders. */
export interface Layout {
  /** An argv, a script's arguments, or a shell line as one word. */
  words: Piece[][];
  script: Piece[];
  uses: Use[];
  /** The variable for each key. Shell text in `words` and `script` refers to these. */
  variables: Map<string, string>;
}

export function layOut(command: Command): Layout {
  const uses: Use[] = [];
  const variables = new Map<string, string>();
  const variableFor = (key: string): string => {
    if (!variables.has(key)) variables.set(key, `SORTIE_VALUE_${variables.size + 1}`);
    return variables.get(key) as string;
  };
  const asShell = (text: string): Piece[] => {
    const filled = fillShell(text, variableFor);
    uses.push(...filled.uses);
    return [filled.text];
  };
  const asText = (text: string, place: Omit<Use, 'key'>): Piece[] => {
    const pieces = piecesOf(text);
    for (const key of keysIn(pieces)) {
      variableFor(key);
      uses.push({ key, ...place });
    }
    return pieces;
  };
  const asArgv = (argv: string[]): Piece[][] => {
    const [hazards, script] = [hazardsOf(argv), scriptIndex(argv)];
    // Past ssh or su there are no variables, and the words are parsed once more.
    const seesVariables = !evaluatorOf(argv);
    return argv.map((word, index) =>
      index === script && seesVariables ? asShell(word) : asText(word, { hazard: hazards[index] }),
    );
  };
  const asScript = ({ text, interpreter, isTemplate }: BatchScript): Piece[] => {
    if (!isTemplate) return [text];
    if (interpreter.flatMap((word) => word.split(/\s+/)).some(isPosixShell)) return asShell(text);
    const place = { hazard: `in a script for ${interpreter.join(' ')}`, isShared: true };
    return text.split(/(?<=\n)/).flatMap((line) => (/^\s*#/.test(line) ? line : asText(line, place)));
  };

  if (command.kind === 'shell') return { words: [asShell(command.line)], script: [], uses, variables };
  if (command.kind === 'argv') return { words: asArgv(command.argv), script: [], uses, variables };
  return { script: asScript(command), words: asArgv(['script', ...command.args]).slice(1), uses, variables };
}
