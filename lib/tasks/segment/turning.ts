// A training crop, as it was cut or turned about its centre.

import type { Random } from '../../base/random.js';
import { VOID_PIXEL } from '../../datasets/annotations/label-map.js';
import { warp } from '../../images/warp.js';
import type { Context } from '../../runtime/context.js';
import { CROP, type Crops, planesOfCrop } from './crops.js';
import type { ScaledPlane } from './input.js';

export interface CropView {
  planes: ScaledPlane[];
  labels: ArrayLike<number>;
  /** Which quarter of the crop each pixel is from, and so which context it has. */
  quarters: ArrayLike<number>;
}

const MIDDLE = CROP / 2;

const QUARTER_OF_PIXEL = new Uint8Array(CROP ** 2).map(
  (_, at) => (at >= CROP * MIDDLE ? 2 : 0) + (at % CROP >= MIDDLE ? 1 : 0),
);

export const viewOf = (crops: Crops, crop: number): CropView => ({
  planes: planesOfCrop(crops, crop),
  labels: crops.labels.subarray(crop * CROP ** 2),
  quarters: QUARTER_OF_PIXEL,
});

/** Interpolation blurs, as no test image is blurred. So half of the turns are by a right angle or none. */
export const randomAngle = (random: Random) =>
  (Math.PI / 2) * (random.next() < 0.5 ? random.below(2) : random.next());

/** The corners that come from outside the crop are void. The result is scratch memory. */
export function turned(context: Context, view: CropView, angle: number): CropView {
  const [centre, steps] = [
    { x: MIDDLE, y: MIDDLE },
    { stepX: 1, stepY: 1 },
  ];
  const planes = view.planes.map((one, channel) => {
    const plane = context.matrix(`turned plane ${channel}`, CROP, CROP);
    warp({ ...one.plane, ...steps }, { from: centre, to: centre, angle }, { ...plane, ...steps });
    return { ...one, plane };
  });
  const [labels, quarters] = ['turned labels', 'turned quarters'].map((name) =>
    context.integers(name, CROP ** 2),
  );
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  for (let v = 0.5 - MIDDLE, at = 0; v < MIDDLE; v++) {
    for (let u = 0.5 - MIDDLE; u < MIDDLE; u++, at++) {
      const x = Math.floor(MIDDLE + cos * u - sin * v);
      const y = Math.floor(MIDDLE + sin * u + cos * v);
      const isInside = x >= 0 && x < CROP && y >= 0 && y < CROP;
      labels[at] = isInside ? view.labels[y * CROP + x] : VOID_PIXEL;
      quarters[at] = isInside ? view.quarters[y * CROP + x] : 0;
    }
  }
  return { planes, labels, quarters };
}
