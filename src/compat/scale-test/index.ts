import type { FrontEnd } from '../front-end.ts';

export const scaleTest: FrontEnd = async (invocation) => {
  const [first, ...args] = invocation.args;
  if (first === 'sample') return (await import('./sample.ts')).sample({ ...invocation, args });
  if (first === 'plot') return (await import('./plot.ts')).plot({ ...invocation, args });
  return (await import('./submit.ts')).submit(invocation);
};
