/** Finds the programs in a command that decide how many processes it becomes. It reads shell text only roughly. */

import { isPosixShell, scriptIndex } from '../text/shell-calls.ts';

/** Launchers that start a node's processes, and those that start a whole job's. */
export const NODE_LAUNCHERS = ['torchrun', 'accelerate launch', 'deepspeed', 'fabric run'];
export const JOB_LAUNCHERS = ['srun', 'mpirun'];

export interface Call {
  /** A launcher, or `python` for a file or module that no node's launcher starts. */
  program: string;
  args: string[];
  /** The job's launcher that starts it, if one does. */
  under?: Call;
  /** The script that it stands in, if not in the command itself. */
  file?: string;
}

/** Gives the text of a script that a command names, if the project has it. */
export type ReadScript = (name: string) => string | undefined;

const PYTHON = /^python[\d.]*$/;
/** These run a later word as a program. */
const CARRIER =
  /^(?:[!{.]|if|then|elif|else|while|until|do|source|env|exec|time|nohup|nice|timeout|stdbuf|numactl|taskset|nsys|uvx?|poetry|pdm|pixi|hatch|pipenv|conda|mamba|micromamba|apptainer|singularity)$/;
const MODULES: Record<string, string> = {
  'torch.distributed.run': 'torchrun',
  'torch.distributed.launch': 'torchrun',
  'accelerate.commands.launch': 'accelerate launch',
  'deepspeed.launcher.runner': 'deepspeed',
};
/** Modules that train nothing. */
const TOOL_MODULE =
  /^(?:pip|venv|http\.server|jupyter\w*|notebook|ipykernel\w*|tensorboard\.main|torch\.utils\.collect_env)$/;
const DEEPEST_SCRIPT = 3;
const TOKEN = /#.*|[;&|()`\n]|(?:[^\s;&|()`'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/g;
const HERE_DOCUMENT = /<<-?\s*["'\\]?(\w+)["']?(.*\n)[\s\S]*?^\s*\1$/gm;

export function callsInText(text: string, read: ReadScript, depth = 0): Call[] {
  const commands: string[][] = [[]];
  for (const token of text.replace(HERE_DOCUMENT, '$2').replaceAll('\\\n', ' ').match(TOKEN) ?? []) {
    if (/^[;&|()`\n]$/.test(token)) commands.push([]);
    else if (!token.startsWith('#')) commands.at(-1)?.push(token.replace(/'([^']*)'|"((?:[^"\\]|\\.)*)"/gs, '$1$2'));
  }
  return commands.flatMap((words) => callsInWords(words, read, depth));
}

export function callsInWords(words: string[], read: ReadScript, depth = 0, isCarried = false): Call[] {
  for (const [at, word] of words.entries()) {
    const name = word.slice(word.lastIndexOf('/') + 1);
    const args = words.slice(at + 1);
    if (/^\w+=/.test(word)) continue;
    // `uv pip install deepspeed` starts nothing.
    if (/^(?:install|add)$/.test(word)) break;
    if (/^--?(?:with|n|name|extra|group)$/.test(words[at - 1] ?? '')) continue;
    if (/^(?:srun|mpirun|mpiexec)$/.test(name)) {
      if (/^(?:--version|-V|--help|--usage)$/.test(args[0] ?? '')) break;
      const call = { program: name === 'srun' ? name : 'mpirun', args };
      return [call, ...callsInWords(args, read, depth, true).map((inner) => ({ under: call, ...inner }))];
    }
    const launcher = NODE_LAUNCHERS.find((known) => known === name || known === `${name} ${args[0]}`);
    if (launcher) return [{ program: launcher, args }];
    if (PYTHON.test(name)) return pythonCalls(args);
    const inline = isPosixShell(word) ? scriptIndex([word, ...args]) : undefined;
    if (inline) return callsInText(args[inline - 1] ?? '', read, depth);
    const script = depth < DEEPEST_SCRIPT && (isCarried || word.includes('/')) ? read(word) : undefined;
    if (script !== undefined && isPython(word, script)) return pythonCalls([word, ...args]);
    if (script !== undefined && (isCarried || /^#!.*sh\b/.test(script) || word.endsWith('.sh')))
      return callsInText(script, read, depth + 1).map((call) => ({ file: word, ...call }));
    if (isPosixShell(word) || CARRIER.test(name)) isCarried = true;
    if (!isCarried) break;
  }
  return [];
}

function isPython(name: string, text: string): boolean {
  return name.endsWith('.py') || /^#!.*python/.test(text);
}

/** The call's `args` start with the file or module. */
function pythonCalls(words: string[]): Call[] {
  const at = words.findIndex((word, index) => !/^-[^cm]/.test(word) && !/^-[WX]$/.test(words[index - 1] ?? ''));
  const [first, ...rest] = at < 0 ? [] : words.slice(at);
  if (!first || first === '-c' || first === '-') return [];
  if (first !== '-m') return [{ program: 'python', args: [first, ...rest] }];
  const [module = ''] = rest;
  if (TOOL_MODULE.test(module)) return [];
  return [{ program: Object.hasOwn(MODULES, module) ? (MODULES[module] as string) : 'python', args: rest }];
}
