import type { Example } from '../images/example.js';
import type { Run } from '../images/run.js';
import { drawThumbnails, type Square, type ThumbnailStyle } from './pictures.js';

export interface View {
  example: Example;
  /** Absent for the whole image. */
  square?: Square;
}

/** An empty picture, for an input that has gone since it was scored, or is not a picture. */
export const NO_PICTURE = 'data:image/svg+xml,<svg xmlns="http://www.w3.org/2000/svg"/>';

/** A data URL for each view that can be drawn. Each image is decoded once. */
export async function thumbnailsOf(
  run: Run,
  views: View[],
  style: ThumbnailStyle,
): Promise<Map<View, string>> {
  const byExample = Map.groupBy(views, ({ example }) => example);
  const groups = [...byExample.values()];
  const settings = { ...style, squares: groups.map((group) => group.map(({ square }) => square)) };
  const urls = new Map<View, string>();
  const drawn = run.mapImages('drawing', drawThumbnails, [...byExample.keys()], settings);
  for await (const { index, value } of drawn) {
    for (const [place, view] of groups[index].entries()) urls.set(view, value[place]);
  }
  return urls;
}
