/** An affine map: (x, y) -> (xx x + xy y + x0, yx x + yy y + y0). */
export interface Transform {
  xx: number;
  xy: number;
  x0: number;
  yx: number;
  yy: number;
  y0: number;
}

export const mapX = ({ xx, xy, x0 }: Transform, x: number, y: number) => xx * x + xy * y + x0;
export const mapY = ({ yx, yy, y0 }: Transform, x: number, y: number) => yx * x + yy * y + y0;

/** What it multiplies areas by. It is negative if it mirrors. */
export const determinantOf = ({ xx, xy, yx, yy }: Transform) => xx * yy - xy * yx;

export function inverseOf(transform: Transform): Transform {
  const scale = 1 / determinantOf(transform);
  const { xx, xy, x0, yx, yy, y0 } = transform;
  return {
    xx: scale * yy,
    xy: -scale * xy,
    x0: scale * (xy * y0 - yy * x0),
    yx: -scale * yx,
    yy: scale * xx,
    y0: scale * (yx * x0 - xx * y0),
  };
}

/** The same map, between coordinates that are `from` and `to` times as large along each axis. */
export function rescaled(transform: Transform, from: number[], to: number[]): Transform {
  const { xx, xy, x0, yx, yy, y0 } = transform;
  return {
    xx: (xx * to[0]) / from[0],
    xy: (xy * to[0]) / from[1],
    x0: x0 * to[0],
    yx: (yx * to[1]) / from[0],
    yy: (yy * to[1]) / from[1],
    y0: y0 * to[1],
  };
}

export const isInSquare = (transform: Transform, x: number, y: number) =>
  Math.abs(mapX(transform, x, y) - 0.5) <= 0.5 && Math.abs(mapY(transform, x, y) - 0.5) <= 0.5;

const SAMPLES = 256;

/** The share of the unit square that is mapped into the unit square, to within about 1%. */
export function shareInSquare(transform: Transform): number {
  let count = 0;
  // A Fibonacci lattice: no two of its points share a row or a column.
  for (let point = 0.5; point < SAMPLES; point++) {
    const y = point * 0.618034;
    if (isInSquare(transform, point / SAMPLES, y - Math.floor(y))) count++;
  }
  return count / SAMPLES;
}

/** The eight turns and mirrorings of the unit square. The first is the identity. */
export const SYMMETRIES: Transform[] = [0, 1].flatMap((swaps) =>
  [1, -1].flatMap((down) =>
    [1, -1].map((across) => ({
      xx: swaps ? 0 : across,
      xy: swaps ? across : 0,
      x0: (1 - across) / 2,
      yx: swaps ? down : 0,
      yy: swaps ? 0 : down,
      y0: (1 - down) / 2,
    })),
  ),
);
