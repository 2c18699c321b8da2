import type { Example } from '../images/example.js';
import type { Run } from '../training.js';
import { drawThumbnails, type Square } from './pictures.js';

export interface View {
  example: Example;
  /** Absent for the whole image. */
  square?: Square;
}

/** A data URL for each view. Each image is decoded once; one that has gone since has none. */
export async function thumbnailsOf(
  run: Run,
  views: View[],
  side: number,
): Promise<Map<View, string>> {
  const byExample = new Map<Example, View[]>();
  for (const view of views)
    byExample.set(view.example, [...(byExample.get(view.example) ?? []), view]);
  const groups = [...byExample.values()];
  const settings = { side, squares: groups.map((group) => group.map(({ square }) => square)) };
  const urls = new Map<View, string>();
  for await (const { index, value } of run.mapImages(
    'drawing',
    drawThumbnails,
    [...byExample.keys()],
    settings,
  )) {
    for (const [place, view] of groups[index].entries()) urls.set(view, value[place]);
  }
  return urls;
}
