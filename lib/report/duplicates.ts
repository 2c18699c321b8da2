// The page that shows groups of copies side by side.

import { counted } from '../base/wording.js';
import { type Example, nameOf } from '../images/example.js';
import type { Size } from '../images/pixels.js';
import type { Run } from '../images/run.js';
import { html, page } from './html.js';
import { NO_PICTURE, thumbnailsOf } from './thumbnails.js';

interface Shown extends Size {
  example: Example;
  bytes: number;
  edits: string[];
}

/** The most pictures in a group and on the page: a browser could not open many more. */
const MAX_PICTURES = { group: 60, page: 6000 };
const THUMBNAIL = { side: 240, isCut: false };

function figureOf(
  { example, width, height, bytes, edits }: Shown,
  index: number,
  url = NO_PICTURE,
) {
  const size = bytes > 0 && `, ${Math.ceil(bytes / 1000).toLocaleString('en')} kB`;
  const remark = index === 0 ? html`<b>best copy</b>` : edits.join(', ') || 'no visible edit';
  return html`<figure><img src="${url}" alt=""><figcaption>${nameOf(example, index)}
<small>${width} × ${height}${size}</small>${remark}</figcaption></figure>`;
}

/** Each group starts with its best copy. `images` is how many were compared. */
export async function duplicatesPage(run: Run, groups: Shown[][], images: number): Promise<string> {
  const shown: Shown[][] = [];
  for (let room = MAX_PICTURES.page; room > 0 && shown.length < groups.length;) {
    const group = groups[shown.length].slice(0, MAX_PICTURES.group);
    shown.push(group);
    room -= group.length;
  }
  const urls = await thumbnailsOf(run, shown.flat(), THUMBNAIL);
  const omitted = (count: number, noun: string) =>
    count > 0 && html`<p>Not shown: ${counted(count, `more ${noun}`)}, which the output lists.</p>`;
  const sections = shown.map(
    (group, index) => html`<h2>Group ${index + 1}: ${counted(groups[index].length, 'image')}</h2>
<div class="cards photos">${group.map((copy, at) => figureOf(copy, at, urls.get(copy)))}</div>
${omitted(groups[index].length - group.length, 'image')}`,
  );
  return page(
    'Duplicates',
    html`<p>${counted(groups.length, 'group')} among ${counted(images, 'image')}${run.skipped.length > 0 && `, and ${run.skipped.length} skipped`}. No file has been changed.</p>
${sections}${omitted(groups.length - shown.length, 'group')}`,
  );
}
