/** Text that is already HTML. Only `html` makes it, so nothing reaches the page unescaped by oversight. */
class Markup {
  constructor(readonly source: string) {}
}

export type { Markup };
export type Content = Markup | string | number | false | null | undefined | Content[];

/** A template whose values are escaped, unless `html` made them. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  const line = (part: string) => part.replace(/\n\s*/g, '\n');
  return new Markup(parts.map((part, index) => line(part) + sourceOf(values[index])).join(''));
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  if (content === false || content === null || content === undefined) return '';
  return String(content)
    .replace(/[^\P{Cc}\n\t]/gu, (sign) => `\\x${sign.charCodeAt(0).toString(16).padStart(2, '0')}`)
    .replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}
