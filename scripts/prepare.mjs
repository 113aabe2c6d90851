// npm's `prepare` step: builds dist/ in a checkout, or in the clone that npm makes of a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename } from 'node:path';

const { npm_config_global: global, npm_config_install_links: copies } = process.env;

// Otherwise npm reports success, and leaves a link to a clone that it has deleted.
if (basename(process.cwd()).startsWith('git-clone') && global === 'true' && copies !== 'true') {
  console.error('To install sortie globally from a git URL, add --install-links.');
  process.exit(1);
}

// A global install does not fetch the build's tools.
if (!existsSync('node_modules/esbuild')) {
  const here = ['--global=false', '--location=project', `--prefix=${process.cwd()}`];
  execFileSync('npm', ['ci', ...here, '--include=dev', '--ignore-scripts'], { stdio: ['ignore', 2, 2] });
}

await import('./build.mjs');
