import { dirname } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { usageError } from '../errors.ts';
import { Input } from '../text/input.ts';
import { DEEPEST, isDeeperThan } from '../text/param-tree.ts';
import { copyingFix } from '../text/syntax-hint.ts';
import { locateKeys } from '../text/toml-locator.ts';
import { readTextFile } from './text-file.ts';

const LIMIT_BYTES = 1024 ** 2;

export function readTomlFile(path: string, env: NodeJS.ProcessEnv): Input {
  return tomlInput(readTextFile(path, 'configuration file', LIMIT_BYTES), path, env);
}

export function tomlInput(text: string, path: string, env: NodeJS.ProcessEnv): Input {
  const describe = (keys: string[], line: number | undefined) => `${path}:${line}: ${keys.join('.')}`;
  const value = parseToml(text, path);
  if (isDeeperThan(value, DEEPEST))
    throw usageError(`${path}: A key is nested more than ${DEEPEST} deep.`, 'Give it fewer dotted parts.');
  return new Input(value, { folder: dirname(path), env, describe }, locateKeys(text));
}

function parseToml(text: string, path: string): unknown {
  try {
    return parse(text, { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the parser's message quotes nearby lines, which may hold a token.
    const cause = error.message.split('\n')[0]?.replace('Invalid TOML document: ', '');
    const fix = copyingFix(text, error.line) ?? likelyFix(cause ?? '');
    throw usageError(`${path}:${error.line}: This is not valid TOML: ${cause}.`, fix);
  }
}

function likelyFix(cause: string): string {
  if (cause.includes('redefine')) return 'Give each key and each [table] once.';
  if (cause.includes('escape')) return "Put text that has backslashes in 'single quotes'.";
  return 'Write key = value, with text in quotes, like time = "4h".';
}
