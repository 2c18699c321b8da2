// Level 0's words as SIFT glyphs, as in Fig. 2 of the hyperfeatures paper.

import { ORIENTATIONS, SIFT_CELLS } from '../backend/backend.js';
import { clamp, range } from '../base/matrix.js';
import { type Html, html } from './html.js';

/** In pixels. */
const CELL = 16;
const STROKE = 14;
/** Weights are quantised to this many opacities, so that a glyph needs only a few SVG paths. */
const SHADES = 8;

/** Each bin is a stroke along the edge that it detects, as bright as its weight. */
export function glyphOf(descriptor: Float32Array, brightest: number): Html {
  const strokes = range(SHADES + 1).map(() => '');
  for (const [index, weight] of descriptor.entries()) {
    const cell = Math.floor(index / ORIENTATIONS);
    const angle = (2 * Math.PI * (index % ORIENTATIONS)) / ORIENTATIONS;
    const [across, down] = [Math.cos(angle), Math.sin(angle)];
    // Opposite gradients share a direction, so each stroke moves a little to its brighter side.
    const x = ((cell % SIFT_CELLS) + 0.5) * CELL + across + (STROKE / 2) * down;
    const y = (Math.floor(cell / SIFT_CELLS) + 0.5) * CELL + down - (STROKE / 2) * across;
    const shade = Math.round(SHADES * clamp(weight / brightest, 0, 1) ** 1.5);
    strokes[shade] +=
      `M${x.toFixed(1)} ${y.toFixed(1)}l${Math.round(-STROKE * down)} ${Math.round(STROKE * across)}`;
  }
  const side = SIFT_CELLS * CELL;
  const paths = strokes.map(
    (path, shade) =>
      shade > 0 && path !== '' && html`<path d="${path}" opacity="${shade / SHADES}"/>`,
  );
  return html`<svg width="${side}" height="${side}" stroke="#fff" stroke-width="1.3" style="background:#111">${paths}</svg>`;
}
