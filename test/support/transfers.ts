import { execFileSync } from 'node:child_process';
import { lstatSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Context } from '../../src/engine/context.ts';
import { transfer } from '../../src/engine/transfer/index.ts';
import { diskPath } from '../../src/text/bytes.ts';
import { withCountedInput } from '../../src/transport/kube/pod-shell.ts';
import { localShell } from '../../src/transport/local.ts';

export const MIB = 1024 ** 2;

export function writeTree(top, files) {
  mkdirSync(top, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(diskPath(dirname(join(top, path))), { recursive: true });
    writeFileSync(diskPath(join(top, path)), content);
  }
}

/** Each path's mode, and its time in nanoseconds. */
export function attributesOf(top, paths) {
  return paths.map((path) => {
    const { mode, mtimeNs } = lstatSync(diskPath(join(top, path)), { bigint: true });
    return [path, mode.toString(8), mtimeNs];
  });
}

/**
 * Two folders, `from` and `to`, each behind a shell whose calls are kept in `calls`. `filter` may change a reply.
 * With `busybox sh` they are as in a pod: there is no other program, and the input's length has to be known.
 */
export function twoPlaces(folder, shell = 'sh') {
  const bin = join(folder, 'bin');
  mkdirSync(bin);
  const isBusybox = shell === 'busybox sh';
  const program = execFileSync('sh', ['-c', `command -v ${shell.split(' ')[0]}`], { encoding: 'utf8' }).trim();
  const names = isBusybox ? execFileSync(program, ['--list'], { encoding: 'utf8' }).trim().split('\n') : ['sh'];
  for (const name of names) symlinkSync(program, join(bin, name));
  const placeAt = (name) => {
    const inner = localShell(name, { PATH: isBusybox ? bin : `${bin}:${process.env.PATH}` });
    const place = { name, path: join(folder, name), calls: [], filter: (parts, _call) => parts };
    async function* stream(call) {
      place.calls.push(call.script);
      yield* place.filter(inner.stream(isBusybox ? await withCountedInput(call) : call), call);
    }
    return Object.assign(place, { shell: { ...inner, stream } });
  };
  const [from, to] = [placeAt('from'), placeAt('to')];
  const contextWith = (more = {}) =>
    new Context({ cwd: folder, env: { HOME: folder, SORTIE_HOME: join(folder, 'state') }, ...more });
  return {
    from,
    to,
    bin,
    contextWith,
    send: (options = {}, more = {}) => transfer(contextWith(more), from, to, options),
  };
}

/** Whether a call uses this function, and does not only define it. */
export function uses(script, name) {
  return new RegExp(`^${name}( |$)`, 'm').test(script);
}
