import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SLURM_TEMPLATE } from '../fixtures/maester/template.ts';

const PACKAGES = ['python=3.12', 'pydantic=2.14.1', 'pydantic-settings=2.16.0'];
const MAKE_ONCE = `prefix=$1; shift
[ -e "$prefix/ready" ] || { rm -rf "$prefix" && micromamba create -y -q -p "$prefix" -c conda-forge "$@" && touch "$prefix/ready"; }`;

/** The `bin` of a Python that has pydantic-settings. It is installed once, where the testbed's hosts see it if there is one. */
export function pydanticBin(): string {
  const tools = process.env.TESTBED_TOOLS ?? '/opt/testbed';
  const parent =
    existsSync(tools) && process.getuid?.() === 0 ? tools : join(import.meta.dirname, '../../node_modules/.cache');
  const prefix = join(parent, PACKAGES.at(-1).replace('=', '-'));
  mkdirSync(parent, { recursive: true });
  // Test files start side by side.
  execFileSync('flock', [parent, 'sh', '-c', MAKE_ONCE, 'sh', prefix, ...PACKAGES]);
  return join(prefix, 'bin');
}

/** The files of a maester repository with one of the two config.py. */
export function checkoutFiles(config: 'stock' | 'branch'): Record<string, string> {
  return {
    'maester/config.py': readFileSync(join(import.meta.dirname, `../fixtures/maester/${config}.py`), 'utf8'),
    'templates/slurm.sh': SLURM_TEMPLATE,
    'data/toy/part': '',
  };
}

/** Prints what the trainer makes of the job folder that is its argument. */
export const TRAINER = `import json, sys
from maester.config import Config
print(Config(**json.load(open(sys.argv[1] + "/config.json"))).model_dump_json())
`;
