import type { FrontEnd } from '../front-end.ts';

const scaleTest: FrontEnd = async (invocation) => {
  const [first, ...args] = invocation.args;
  if (first === 'sample') return (await import('./sample.ts')).sample({ ...invocation, args });
  if (first === 'plot') return (await import('./plot.ts')).plot({ ...invocation, args });
  return (await import('./submit.ts')).submit(invocation);
};

export const commands: Record<string, FrontEnd> = { 'scale-test': scaleTest };
