// Detections: the connected components of a score map in which some class beats the background.
// They do not depend on the threshold, which only decides how many of them are reported.

import { argMax, type Matrix, rowOf } from '../base/matrix.js';
import { centreOf, type Grid } from '../features/nodes.js';
import type { Box } from '../images/example.js';
import type { Size } from '../images/pixels.js';

export interface Detection {
  label: string;
  /** The log-odds of the class against the background, at the best site. */
  score: number;
  /** In pixels of the upright original. */
  box: Omit<Box, 'label'>;
}

/** A detection, and the node of its best site. */
export type Peak = Detection & { node: number };

export interface Detector {
  /** The minimum score that is reported. */
  threshold: number;
  /**
   * Whether sites are labelled by overlap. If so, adjacent sites of different classes form one
   * detection.
   */
  byOverlap: boolean;
}

interface ScoredGrid {
  grid: Grid;
  /** [nodes x classes] */
  scores: Matrix;
  classes: string[];
  /** The sizes of the working image and of the original. */
  size: Size;
  original: Size;
}

/** All detections, best first. A box covers the sites that score at least half of the best. */
export function detect(
  { grid, scores, classes, size, original }: ScoredGrid,
  byOverlap: boolean,
): Peak[] {
  const { x, y, first } = grid;
  const winners = Int32Array.from({ length: x.count * y.count }, (_, site) => {
    const row = rowOf(scores, first + site);
    return row[argMax(row)] > 0 ? argMax(row) : -1;
  });
  const scoreAt = (site: number) => scores.data[(first + site) * scores.cols + winners[site]];
  const isTaken = new Uint8Array(winners.length);

  /** Flood fill, with 8-connectivity. */
  function grow(seed: number): number[] {
    const sites = [seed];
    isTaken[seed] = 1;
    for (const site of sites) {
      for (let way = 0; way < 9; way++) {
        const column = (site % x.count) + (way % 3) - 1;
        const next = site + (way % 3) - 1 + (Math.floor(way / 3) - 1) * x.count;
        if (column < 0 || column >= x.count || !(winners[next] >= 0) || isTaken[next]) continue;
        if (!byOverlap && winners[next] !== winners[seed]) continue;
        isTaken[next] = 1;
        sites.push(next);
      }
    }
    return sites;
  }

  function extent(axis: Grid['x'], indices: number[], scale: number): [number, number] {
    const min = indices.reduce((a, b) => Math.min(a, b));
    const max = indices.reduce((a, b) => Math.max(a, b));
    const edges = [centreOf(axis, min) - axis.step / 2, centreOf(axis, max) + axis.step / 2];
    return [Math.max(edges[0], 0) * scale, Math.min(edges[1], axis.limit) * scale];
  }

  const detections: Peak[] = [];
  for (let seed = 0; seed < winners.length; seed++) {
    if (winners[seed] < 0 || isTaken[seed]) continue;
    const sites = grow(seed);
    const best = sites[argMax(sites.map(scoreAt))];
    const core = sites.filter((site) => scoreAt(site) >= scoreAt(best) / 2);
    const [xmin, xmax] = extent(
      x,
      core.map((site) => site % x.count),
      original.width / size.width,
    );
    const [ymin, ymax] = extent(
      y,
      core.map((site) => Math.floor(site / x.count)),
      original.height / size.height,
    );
    detections.push({
      label: classes[winners[best]],
      score: scoreAt(best),
      box: { xmin, ymin, xmax, ymax },
      node: first + best,
    });
  }
  return detections.sort((a, b) => b.score - a.score);
}
