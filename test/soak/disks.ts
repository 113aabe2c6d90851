import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { admin, testbedEnv } from '../support/testbed.ts';

/** A tmpfs of the soak's own, so that filling it disturbs nothing else. `host` is one of the testbed, or `here`. */
export class Disk {
  readonly host: string;
  readonly path: string;

  constructor(host: string, path: string) {
    this.host = host;
    this.path = path;
  }

  /** Where the client sees it. A host's mounts show only through one of its processes. */
  get clientPath() {
    if (this.host === 'here') return this.path;
    const pid = readFileSync(join(testbedEnv.TESTBED_STATE, `${this.host}.pid`), 'utf8').trim();
    return `/proc/${pid}/root${this.path}`;
  }

  mount(megabytes: number) {
    return this.run(`mkdir -p "$disk" && mount -t tmpfs -o size=${megabytes}m,mode=1777 tmpfs "$disk"`);
  }

  /** Takes what is free. What others free later is theirs to fight over, as on a real disk. */
  fill() {
    const free = '$(($(stat -f -c "%a * %S" "$disk")))';
    return this.run(`fallocate -l ${free} "$disk/filler"; ! cat /dev/zero >>"$disk/filler"`);
  }

  free() {
    return this.run('rm -f "$disk/filler"');
  }

  remove() {
    return this.run('umount --lazy "$disk" && rmdir "$disk"');
  }

  private run(line: string) {
    // Without the mount, `fill` would take the machine's own disk.
    const guard = line.includes('mount -t') ? '' : 'mountpoint -q "$disk" || exit; ';
    const script = `disk='${this.path}'; ${guard}${line}`;
    return this.host === 'here' ? promisify(execFile)('sh', ['-c', script]) : admin(this.host, script);
  }
}
