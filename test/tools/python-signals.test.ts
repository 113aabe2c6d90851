import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from '../support/folder.ts';
import { install, stopOnceUp } from '../support/runner.ts';

const FILES = {
  'waits.py': `import signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
print("up")
signal.sigwait({signal.SIGTERM})
time.sleep(0.5)
print("saved")
`,
  'train.py': `import faulthandler, signal, sys, time
faulthandler.enable()
signal.signal(signal.SIGTERM, lambda *_: sys.exit("saved"))
print("up")
time.sleep(100)
`,
  'driver.py': `import signal, subprocess, sys
signal.signal(signal.SIGTERM, lambda *_: None)
subprocess.run([sys.executable] + sys.argv[1:])
`,
};

test.concurrent.for([
  ['takes it with sigwait, before a tee', 'python3 $here/waits.py | tee copy'],
  ['has faulthandler, under a driver with a handler of its own', 'python3 $here/driver.py $here/train.py'],
])('a Python program saves at TERM if it %s', async ([, line], { folder, expect }) => {
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(folder, name), text);
  const job = install(folder, 'sh', line, { graceSeconds: 30 }, { env: { here: folder } });
  await stopOnceUp(job);
  expect(job.read('log')).toContain('saved\n');
});
