import { createHash } from 'node:crypto';
import { html, type Markup } from './markup.ts';
import { STYLE } from './style.ts';

/** One page that needs nothing else: it has no script, and its policy allows none, nor any request. */
export function documentOf(title: string, body: Markup): string {
  const styleHash = createHash('sha256').update(STYLE.source).digest('base64');
  return html`<!doctype html>
    <html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${styleHash}'; img-src data:; base-uri 'none'; form-action 'none'">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <link rel="icon" href="data:,">
    <title>${title}</title>
    <style>${STYLE}</style></head>
    <body>${body}
    </body></html>
    `.source;
}
