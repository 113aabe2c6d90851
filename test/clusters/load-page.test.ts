import { execFile } from 'node:child_process';
import { mkdtempSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { loadReport, reportHtml } from '../../src/load/report/index.ts';
import { test } from '../support/folder.ts';
import { busyJournal, writeResults } from '../support/load-results.ts';

const MARKUP = `</code></title><b id="made">'&amp;</b><script>console.error(1)</script><img src=x>`;

const FLAGS = [
  ...['--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking'],
  ...['--disable-component-update', '--disable-sync', '--enable-logging=stderr', '--window-size=1280,1600'],
  // Chromium does not start as root with its sandbox.
  ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
];

/** Gives the page as Chromium built it, and what it wrote to the console. */
async function render(folder, page) {
  const scratch = mkdtempSync(join(folder, 'browser-'));
  const [file, picture] = [join(scratch, 'page.html'), join(scratch, 'page.png')];
  writeFileSync(file, page);
  const args = [...FLAGS, `--user-data-dir=${scratch}/profile`, '--dump-dom', `--screenshot=${picture}`];
  const { stdout, stderr } = await promisify(execFile)('chromium', [...args, pathToFileURL(file).href], {
    timeout: 60_000,
  });
  const messages = stderr.split('\n').filter((line) => /:CONSOLE\b/.test(line));
  return { dom: stdout, messages, pictureBytes: statSync(picture).size };
}

test('two runs of 10,000 workloads render with a silent console, and their texts stay text', async ({
  folder,
  expect,
}) => {
  const dirs = ['before', `"><b id="made">`];
  const job = { cluster: { name: MARKUP } };
  for (const [lagMs, dir] of dirs.entries())
    writeResults(join(folder, dir), 10_000, busyJournal(10_000, { lagMs, message: MARKUP }), { job });
  const page = reportHtml(await loadReport(dirs, { cwd: folder, failIf: ['scheduled.p99>5s'] }));
  expect(page.length).toBeLessThan(120_000);

  const { dom, messages, pictureBytes } = await render(folder, page);
  expect(messages).toEqual([]);
  expect(dom).not.toMatch(/<(script|img|b id)|NaN|undefined/);
  expect(dom).toContain(
    `<code>${MARKUP.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')}</code>`,
  );
  // Two charts for each of seven stages, and a queue for each run.
  expect(dom.match(/<svg class="plot/g)).toHaveLength(16);
  // A blank picture of this size takes about 10 kB.
  expect(pictureBytes).toBeGreaterThan(50_000);
});

test('the console does show a broken chart, and what the policy blocks', async ({ folder, expect }) => {
  const page = reportHtml(await loadReport([writeResults(join(folder, 'run'), 10, busyJournal(10))]));
  const spoilt = page.replace(' d="M', ' d="MNaN').replace('</body>', '<script>1</script><img src="x.png"></body>');
  const { messages } = await render(folder, spoilt);
  for (const complaint of [/attribute d/, /script.*Content Security Policy/, /x\.png.*Content Security Policy/])
    expect(messages).toContainEqual(expect.stringMatching(complaint));
});
