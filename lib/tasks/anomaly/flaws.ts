// Simulated flaws, which show how much each detector can see without a single real defect.

import { clamp, copyMatrix, type Matrix, range } from '../../base/matrix.js';
import type { Random } from '../../base/random.js';
import type { Box } from '../../images/example.js';
import { sampleAt, spanning } from '../../images/warp.js';
import type { Scene } from './scene.js';

export type Area = Omit<Box, 'label'>;

/** An ellipse, whose content is replaced. Lengths are in the scene's pixels. */
interface Flaw {
  x: number;
  y: number;
  angle: number;
  radii: [long: number, short: number];
  /** The width of its edge. */
  softness: number;
  /** The content is read from this far away, turned, and at this scale. */
  source: { x: number; y: number; angle: number; scale: number };
  /** Logarithms of what multiplies it: overall, at random in each pixel, and in each colour plane. */
  gain: number;
  roughness: number;
  tints: number[];
  area: Area;
}

/** The radius of the smallest flaw in pixels, and of the largest as a share of the short side. */
const RADIUS = { min: 2.5, maxShare: 0.2 };

const KINDS = ['stain', 'scratch', 'scuff', 'patch', 'dent', 'smear'] as const;

const POINTS_TRIED = 8;

/** Of a few random points, the one with the most detail. A flaw lies on a part, not beside it. */
function pointOn({ colours: [{ data, rows, cols }], size }: Scene, random: Random) {
  const points = range(POINTS_TRIED).map(() => {
    const [col, row] = [1 + random.below(cols - 2), 1 + random.below(rows - 2)];
    const at = row * cols + col;
    const detail =
      Math.abs(data[at + 1] - data[at - 1]) + Math.abs(data[at + cols] - data[at - cols]);
    return { x: ((col + 0.5) * size.width) / cols, y: ((row + 0.5) * size.height) / rows, detail };
  });
  return points.reduce((best, next) => (next.detail > best.detail ? next : best));
}

function drawFlaw(scene: Scene, random: Random): Flaw {
  const between = (low: number, high: number) => low * (high / low) ** random.next();
  const kind = KINDS[random.below(KINDS.length)];
  const { width, height } = scene.size;
  // Small flaws are the commonest.
  const octaves = Math.log2(Math.max((RADIUS.maxShare * Math.min(width, height)) / RADIUS.min, 1));
  const radius = RADIUS.min * 2 ** (octaves * random.next() ** 2);
  const radii: Flaw['radii'] =
    kind === 'scratch' ? [3 * radius, between(0.6, 1.5)] : [radius * between(1, 2.5), radius];
  // A larger flaw is fainter, so that flaws of every size are hard to see.
  const strength =
    between(0.21, 0.63) * (radii[1] / RADIUS.min) ** -0.35 * (kind === 'scratch' ? 0.7 : 1);
  const shift = { patch: 2 * radius + 10, dent: 0.7 * radius }[kind as string] ?? 0;
  const isShaded = kind !== 'patch' && kind !== 'dent';
  const { x, y } = pointOn(scene, random);
  const reach = radii[0];
  return {
    x,
    y,
    angle: Math.PI * random.next(),
    radii,
    softness: kind === 'dent' ? radius : 1 + 0.3 * radii[1] * random.next(),
    source: {
      x: shift * random.normal(),
      y: shift * random.normal(),
      angle: kind === 'patch' ? 2 * Math.PI * random.next() : 0,
      scale: kind === 'smear' ? 0.2 : 1,
    },
    gain: isShaded ? strength * (random.next() < 0.5 ? -1 : 1) : 0,
    roughness: kind === 'scuff' ? strength / 2 : 0,
    tints: scene.colours.map(() => (kind === 'stain' ? (strength * random.normal()) / 2 : 0)),
    area: { xmin: x - reach, ymin: y - reach, xmax: x + reach, ymax: y + reach },
  };
}

/** Paints a flaw on a copy of a plane. `change` turns the value that it reads into the flaw's own. */
function paint(
  plane: Matrix,
  out: Matrix,
  scene: Scene,
  flaw: Flaw,
  change: (value: number, at: number) => number,
): void {
  const { stepX, stepY } = spanning(plane, scene.size);
  const {
    area,
    source,
    radii: [long, short],
  } = flaw;
  const [cos, sin] = [Math.cos(flaw.angle), Math.sin(flaw.angle)];
  const [alongSource, acrossSource] = [
    source.scale * Math.cos(source.angle),
    source.scale * Math.sin(source.angle),
  ];
  const softness = Math.max(flaw.softness, stepX);
  // A scratch fills only part of a pixel that is wider than itself.
  const maxCover = Math.min(1, (2 * short) / stepX);
  const [left, right] = [area.xmin, area.xmax].map((x) =>
    clamp(Math.round(x / stepX), 0, plane.cols),
  );
  const [top, bottom] = [area.ymin, area.ymax].map((y) =>
    clamp(Math.round(y / stepY), 0, plane.rows),
  );
  for (let row = top; row < bottom; row++) {
    for (let col = left; col < right; col++) {
      const x = (col + 0.5) * stepX - flaw.x;
      const y = (row + 0.5) * stepY - flaw.y;
      const distance = Math.sqrt(
        ((x * cos + y * sin) / long) ** 2 + ((y * cos - x * sin) / short) ** 2,
      );
      const cover = maxCover * Math.min(((1 - distance) * short) / softness + 0.5, 1);
      if (cover <= 0) continue;
      const fromX = flaw.x + source.x + x * alongSource - y * acrossSource;
      const fromY = flaw.y + source.y + x * acrossSource + y * alongSource;
      const at = row * plane.cols + col;
      out.data[at] +=
        cover * (change(sampleAt(plane, fromX / stepX, fromY / stepY), at) - out.data[at]);
    }
  }
}

/** A copy of a scene with some flaws, and the area of each. */
export function withFlaws(scene: Scene, count: number, random: Random) {
  const flaws = range(count).map(() => drawFlaw(scene, random));
  const flawed = {
    ...scene,
    greys: scene.greys.map(copyMatrix),
    colours: scene.colours.map(copyMatrix),
  };
  const [luma] = scene.colours;
  const isGrey = !scene.isMultichannel && scene.colours[1].data.every((chroma) => chroma === 0);
  for (const flaw of flaws) {
    const gain = Math.exp(flaw.gain);
    for (const [index, grey] of scene.greys.entries()) {
      // Uniform noise, whose standard deviation is the roughness.
      const noise = () => 1 + flaw.roughness * Math.sqrt(12) * (random.next() - 0.5);
      paint(grey, flawed.greys[index], scene, flaw, (value) => gain * value * noise());
    }
    for (const [index, colour] of scene.colours.entries()) {
      const base = scene.isMultichannel ? colour : luma;
      const tint = scene.isMultichannel
        ? flaw.tints[index]
        : index === 0 || isGrey
          ? 0
          : flaw.tints[index] / 2;
      paint(
        colour,
        flawed.colours[index],
        scene,
        flaw,
        (value, at) => gain * (value + tint * base.data[at]),
      );
    }
  }
  return { flawed, areas: flaws.map(({ area }) => area) };
}
