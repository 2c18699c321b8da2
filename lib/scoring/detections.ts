// Detections: the connected components of a score map in which some class beats the background.
// They do not depend on the threshold, which only decides how many of them are reported.

import { argMax, clamp, type Matrix, range, rowOf, sum } from '../base/matrix.js';
import { areaOf } from '../datasets/annotations/outlines.js';
import { centreOf, type Grid } from '../features/nodes.js';
import type { Size } from '../images/pixels.js';
import { hullOf, type Rectangle } from './boxes.js';

export interface Detection {
  label: string;
  /**
   * The log-odds of the class against the background, at the best site. From a model that fits boxes,
   * the probability that the box is an object's.
   */
  score: number;
  /** In pixels of the upright original. */
  box: Rectangle;
  /** How many of those pixels the object is taken to cover. */
  area: number;
  /** Its outline, as COCO's compressed run-length encoding, if the task gives one. */
  segmentation?: { size: [height: number, width: number]; counts: string };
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

export interface ScoredGrid {
  grid: Grid;
  /** [nodes x classes] */
  scores: Matrix;
  classes: string[];
  /** The sizes of the working image and of the original. */
  size: Size;
  original: Size;
}

/** Each site stands for the cell around its centre. These are the cells' edges, times `scale`. */
const cellEdges = (axis: Grid['x'], scale: number) =>
  range(axis.count + 1).map(
    (index) => clamp(centreOf(axis, index) - axis.step / 2, 0, axis.limit) * scale,
  );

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

  const across = cellEdges(x, original.width / size.width);
  const down = cellEdges(y, original.height / size.height);
  function cellOf(site: number): Rectangle {
    const [column, row] = [site % x.count, Math.floor(site / x.count)];
    return { xmin: across[column], ymin: down[row], xmax: across[column + 1], ymax: down[row + 1] };
  }

  const detections: Peak[] = [];
  for (let seed = 0; seed < winners.length; seed++) {
    if (winners[seed] < 0 || isTaken[seed]) continue;
    const sites = grow(seed);
    const best = sites[argMax(sites.map(scoreAt))];
    const cells = sites.filter((site) => scoreAt(site) >= scoreAt(best) / 2).map(cellOf);
    detections.push({
      label: classes[winners[best]],
      score: scoreAt(best),
      box: cells.reduce(hullOf),
      area: sum(cells.map(areaOf)),
      node: first + best,
    });
  }
  return detections.sort((a, b) => b.score - a.score);
}
