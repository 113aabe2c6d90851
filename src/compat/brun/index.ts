import { usageError } from '../../errors.ts';
import type { FrontEnd } from '../front-end.ts';
import { batchtools } from './batchtools.ts';
import { bps, bqstat } from './cluster-commands.ts';
import { HELP } from './help.ts';
import { bdel, bjobs, blog, bpods, bwait } from './job-commands.ts';
import { thenFetching } from './own-jobs.ts';
import { run } from './run.ts';
import { type Tool, Variables } from './variables.ts';

export const brunTools: Record<string, FrontEnd> = {
  ...named('brun', 'br', thenFetching(run)),
  ...named('bjobs', 'bj', bjobs),
  ...named('bpods', 'bp', bpods),
  ...named('blog', 'bl', blog),
  ...named('bwait', 'bw', bwait),
  ...named('bdel', 'bd', bdel),
  ...named('bqstat', 'bq', thenFetching(bqstat)),
  ...named('bps', 'bs', thenFetching(bps)),
  batchtools,
};

/** These tools take their settings from variables. Their one flag is a leading `-h`. */
function named(name: keyof typeof HELP, alias: string, tool: Tool): Record<string, FrontEnd> {
  const frontEnd: FrontEnd = async (invocation) => {
    const [first] = invocation.args;
    if (!first?.startsWith('-')) return tool(invocation, new Variables(invocation.options.env));
    if (first !== '-h' && first !== '--help')
      throw usageError(`${name} has no flag ${first}.`, `Its settings are variables. See: ${name} -h`);
    invocation.screen.print(`${HELP[name]}\n`);
    return { exitCode: 0 };
  };
  return { [name]: frontEnd, [alias]: frontEnd };
}
