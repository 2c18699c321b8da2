// Markup in which every interpolated string stays text.

/** Markup that is safe as it is. */
export class Html {
  constructor(readonly markup: string) {}
}

type Part = Html | string | number | false | undefined | Part[];

function render(part: Part): string {
  if (part instanceof Html) return part.markup;
  if (Array.isArray(part)) return part.map(render).join('');
  if (part === false || part === undefined) return '';
  // Control characters are not allowed in XML, even as references.
  return `${part}`
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\p{Cc}\ufffe\uffff]/gu, ' ');
}

export const html = (strings: TemplateStringsArray, ...parts: Part[]) =>
  new Html(strings.map((text, index) => text + render(parts[index])).join(''));

export const table = (heading: Part[], rows: Part[][]) => html`<table>
<tr>${heading.map((cell) => html`<th>${cell}</th>`)}</tr>
${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`)}
</table>`;

const STYLE = new Html(`
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff; margin: 2rem auto; max-width: 72rem; padding: 0 1rem }
h1 { font-size: 1.6rem; margin-bottom: 0 }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .2rem; border-bottom: 1px solid #d8dee4 }
p, figcaption { color: #57606a; overflow-wrap: anywhere }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .8rem 0 }
th, td { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #eaeef2 }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
td:first-child { max-width: 24rem; overflow-wrap: anywhere }
.tables { display: flex; flex-wrap: wrap; gap: 0 3rem; align-items: start }
.prose td, .prose th { text-align: left; overflow-wrap: anywhere }
svg { max-width: 100%; height: auto }
.cards { display: flex; flex-wrap: wrap; gap: .7rem }
figure { margin: 0; width: min-content }
figure img, figure svg { display: block; max-width: none }
figcaption { font-size: .75rem }
.photos img { width: 180px; height: 135px; object-fit: contain; background: #f3f5f7 }
.photos small { display: block; color: #8c959f }
.patches { display: grid; grid-template: repeat(2, 52px) / repeat(2, 52px); gap: 1px; background: #eaeef2 }
`);

/** One self-contained page. It runs no script and may fetch nothing. */
export const page = (title: string, body: Html) =>
  html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>${title}</title>
<style>${STYLE}</style>
<h1>${title}</h1>
${body}
</html>
`.markup;
