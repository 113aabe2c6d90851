import { type LoadProgress, loadReport, loadRun } from '../../index.ts';
import { EXIT } from '../../model/status.ts';
import { countOf } from '../../text/format.ts';
import { quote } from '../../text/shell-words.ts';
import type { FrontEnd } from '../front-end.ts';
import { logTo } from './log.ts';
import { requestOf } from './request.ts';

const LINE_EVERY_MS = 2000;

/** `submitter.py`. Like it, this asks nothing and leaves the workloads in place. */
export const submit: FrontEnd = async (invocation) => {
  const { screen, options } = invocation;
  const { request, config, warnings } = await requestOf(invocation);
  const log = logTo(screen);
  for (const warning of warnings) log('WARNING', warning);
  let toldAt = Date.now();
  const onCounts = ({ accepted, failed, count }: LoadProgress): void => {
    if (Date.now() - toldAt < LINE_EVERY_MS) return;
    toldAt = Date.now();
    log('INFO', `Submitted ${accepted} of ${count}${failed ? `, and ${failed} failed` : ''}.`);
  };
  const confirm = (summary: string): boolean => {
    log('INFO', summary);
    return true;
  };
  const onNote = (note: string) => log('WARNING', note);
  const result = await loadRun(request, { ...options, config, confirm, onCounts, onNote });

  const workloads = (await loadReport([result.dir])).runs.flatMap((run) => run.workloads);
  for (const { name, outcome, error } of workloads) {
    if (outcome === 'accepted') screen.print(`${name} created\n`);
    else log('ERROR', `${name}: ${error?.message ?? 'There was no answer, so it may exist.'}`);
  }
  const dir = quote(request.out);
  const total = countOf(result.count, 'workload');
  log('INFO', `Submitted ${result.accepted} of ${total}. To remove them: sortie load clean ${dir}`);
  if (result.accepted === result.count) return { exitCode: 0, value: result };
  log('ERROR', `To send the others again: sortie load run --resume --submit-only --out ${dir}`);
  return { exitCode: EXIT.failure, value: result };
};
