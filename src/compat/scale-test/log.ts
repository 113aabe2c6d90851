import type { Screen } from '../front-end.ts';

export type Log = (level: 'INFO' | 'WARNING' | 'ERROR', text: string) => void;

/** Writes lines as Python's logging does in the original, in local time. */
export function logTo(screen: Screen): Log {
  return (level, text) => {
    const local = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000);
    for (const line of text.split('\n')) screen.say(`${wallTime(local.getTime())} [${level}] ${line}`);
  };
}

/** `YYYY-MM-DD HH:MM:SS`, in UTC. */
export function wallTime(at: number): string {
  return new Date(at).toISOString().slice(0, 19).replace('T', ' ');
}
