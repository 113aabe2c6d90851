import { readdirSync, readFileSync } from 'node:fs';

/** The command lines that hold this text. The testbed's hosts and pods are processes of this machine too. */
export function commandLinesWith(text) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
      } catch {
        return '';
      }
    })
    .filter((line) => line.includes(text));
}
