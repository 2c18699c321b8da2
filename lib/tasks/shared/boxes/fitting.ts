// Fits boxes to objects, as the second stage of R-CNN does (Girshick et al., 2014). The score map
// proposes boxes, one network moves them, a second scores them, and overlapping ones are merged.

import { z } from 'zod';
import type { Convolution } from '../../../backend/backend.js';
import { clamp, type Matrix, rowOf, sum } from '../../../base/matrix.js';
import { areaOf } from '../../../datasets/annotations/outlines.js';
import { centreOf } from '../../../features/nodes.js';
import { layers } from '../../../formats/tensors.js';
import type { Size } from '../../../images/pixels.js';
import { scaleToOriginal } from '../../../images/working.js';
import { asGrid, Network, perceptronShapes } from '../../../learn/network/network.js';
import { haveShapes } from '../../../learn/network/parameters.js';
import type { Context } from '../../../runtime/context.js';
import {
  intersectionOf,
  iouOf,
  MIN_IOU,
  overlapFinder,
  type Rectangle,
} from '../../../scoring/boxes.js';
import { detect, type Peak, type ScoredGrid } from '../../../scoring/detections.js';
import { BoxDescriber, FEATURES, type Scene } from './features.js';

export interface BoxModel {
  /** For each class, typical widths and heights in working pixels. */
  anchors: [width: number, height: number][][];
  regressor: Convolution[];
  scorer: Convolution[];
}

/** For each class, a network gives the log-odds that a box is an object's, and four offsets to it. */
export const OUTPUTS = 5;

const HIDDEN_UNITS = 128;

export const shapesFor = (classes: number) =>
  perceptronShapes(FEATURES, HIDDEN_UNITS, OUTPUTS * classes);

const side = z.number().positive();

export const boxModelSchema = z
  .object({
    anchors: z.array(z.array(z.tuple([side, side]))),
    regressor: layers,
    scorer: layers,
  })
  .refine(({ anchors, regressor, scorer }) =>
    [regressor, scorer].every((network) => haveShapes(network, shapesFor(anchors.length))),
  );

/** A box for the class with the index `label`, and the node of the site that proposed it. */
export interface Proposal extends Rectangle {
  label: number;
  node: number;
}

/** The part of a box that is within the image, and at least a pixel. */
function boxAt(x: number, y: number, width: number, height: number, image: Size): Rectangle {
  const xmin = clamp(x - width / 2, 0, image.width - 1);
  const ymin = clamp(y - height / 2, 0, image.height - 1);
  const xmax = clamp(x + width / 2, xmin + 1, image.width);
  return { xmin, ymin, xmax, ymax: clamp(y + height / 2, ymin + 1, image.height) };
}

/** The shift of a box's centre, in its own widths and heights, and the logarithms of its growth. */
export function offsetsBetween(from: Rectangle, to: Rectangle): number[] {
  const [width, height] = [from.xmax - from.xmin, from.ymax - from.ymin];
  return [
    (to.xmin + to.xmax - from.xmin - from.xmax) / (2 * width),
    (to.ymin + to.ymax - from.ymin - from.ymax) / (2 * height),
    Math.log((to.xmax - to.xmin) / width),
    Math.log((to.ymax - to.ymin) / height),
  ];
}

/** The inverse of {@link offsetsBetween}. */
export function moved(box: Proposal, offsets: ArrayLike<number>, image: Size): Proposal {
  const [width, height] = [box.xmax - box.xmin, box.ymax - box.ymin];
  const x = box.xmin + (0.5 + offsets[0]) * width;
  const y = box.ymin + (0.5 + offsets[1]) * height;
  return {
    ...box,
    ...boxAt(x, y, width * Math.exp(offsets[2]), height * Math.exp(offsets[3]), image),
  };
}

/** A weaker peak of the score map proposes nothing. */
const MIN_PEAK = -1;

function isPeak({ grid: { x, y, first }, scores }: ScoredGrid, site: number, label: number) {
  const scoreAt = (at: number) => scores.data[(first + at) * scores.cols + label];
  if (scoreAt(site) < MIN_PEAK) return false;
  const [column, row] = [site % x.count, Math.floor(site / x.count)];
  for (let j = Math.max(row - 1, 0); j <= Math.min(row + 1, y.count - 1); j++) {
    for (let i = Math.max(column - 1, 0); i <= Math.min(column + 1, x.count - 1); i++) {
      // Of equal neighbours the first is the peak, so that a flat area has few.
      const [other, rise] = [j * x.count + i, scoreAt(j * x.count + i) - scoreAt(site)];
      if (rise > 0 || (rise === 0 && other < site)) return false;
    }
  }
  return true;
}

/** The boxes of the connected components, and each class's anchors at each of its peaks. */
export function propose(scene: ScoredGrid, anchors: BoxModel['anchors']): Proposal[] {
  const { grid, classes, original } = scene;
  const scale = scaleToOriginal(scene);
  const proposals = detect(scene, false).map(({ label, node, box }) => ({
    ...box,
    label: classes.indexOf(label),
    node,
  }));
  for (let site = 0; site < grid.x.count * grid.y.count; site++) {
    for (let label = 0; label < classes.length; label++) {
      if (!isPeak(scene, site, label)) continue;
      const x = scale.x * centreOf(grid.x, site % grid.x.count);
      const y = scale.y * centreOf(grid.y, Math.floor(site / grid.x.count));
      for (const [width, height] of anchors[label]) {
        const box = boxAt(x, y, scale.x * width, scale.y * height, original);
        proposals.push({ ...box, label, node: grid.first + site });
      }
    }
  }
  return proposals;
}

/** Bounds the scratch memory of a large image's features to about 1.5 MB. */
const BOXES_PER_BLOCK = 1024;

export function describeAll(describer: BoxDescriber, boxes: Proposal[], rows: Matrix): Matrix {
  for (const [at, box] of boxes.entries()) describer.describe(box.label, box, rowOf(rows, at));
  return rows;
}

/** Each box's outputs for its own class. */
function outputsFor(
  context: Context,
  network: Convolution[],
  describer: BoxDescriber,
  boxes: Proposal[],
) {
  const all: Float32Array[] = [];
  for (let start = 0; start < boxes.length; start += BOXES_PER_BLOCK) {
    const block = boxes.slice(start, start + BOXES_PER_BLOCK);
    const rows = describeAll(describer, block, context.matrix('boxes', block.length, FEATURES));
    const { output } = new Network(context, 'boxes', network).sequence(asGrid(rows));
    const outputs = { data: output.data, rows: rows.rows, cols: output.depth };
    for (const [at, { label }] of block.entries())
      all.push(rowOf(outputs, at).slice(OUTPUTS * label, OUTPUTS * (label + 1)));
  }
  return all;
}

/** A box that has moved sees its object better, so the regressor is applied again. */
const MOVES = 2;

export function refine(
  context: Context,
  regressor: Convolution[],
  describer: BoxDescriber,
  proposals: Proposal[],
): Proposal[] {
  let boxes = proposals;
  for (let turn = 0; turn < MOVES; turn++) {
    const outputs = outputsFor(context, regressor, describer, boxes);
    boxes = boxes.map((box, at) => moved(box, outputs[at].subarray(1), describer.scene.original));
  }
  return boxes;
}

type ScoredBox = Proposal & { score: number };

/** Two boxes show one object above this IoU, or if this share of one lies within the other. */
const SAME_OBJECT = { iou: 0.3, within: 0.7 };

/** The mean of some boxes, weighted by their scores (Gidaris and Komodakis, 2015). */
function vote(boxes: ScoredBox[]): Rectangle {
  const total = sum(boxes.map(({ score }) => score));
  const [xmin, ymin, xmax, ymax] = (['xmin', 'ymin', 'xmax', 'ymax'] as const).map((edge) => {
    // Measured from the first, so that rounding cannot push a shared edge out of the image.
    const origin = boxes[0][edge];
    return origin + sum(boxes.map((box) => box.score * (box[edge] - origin))) / total;
  });
  return { xmin, ymin, xmax, ymax };
}

/** Non-maximum suppression within each class. `boxes` come best first. */
export function suppress(boxes: ScoredBox[]): ScoredBox[] {
  const overlapping = overlapFinder(boxes);
  const suppressed = new Set<ScoredBox>();
  return boxes.flatMap((box) => {
    if (suppressed.has(box)) return [];
    const rivals = overlapping(box).filter(({ label }) => label === box.label);
    for (const rival of rivals) {
      const within = intersectionOf(box, rival) / Math.min(areaOf(box), areaOf(rival));
      if (iouOf(box, rival) > SAME_OBJECT.iou || within > SAME_OBJECT.within) suppressed.add(rival);
    }
    return { ...box, ...vote(rivals.filter((rival) => iouOf(box, rival) >= MIN_IOU)) };
  });
}

/** Boxes that are less likely than this add nothing to the average precision. */
const MIN_SCORE = 0.01;

/** All detections, best first. A score is the probability that the box is an object's. */
export function fitBoxes(context: Context, model: BoxModel, scene: Scene): Peak[] {
  const describer = new BoxDescriber(scene);
  const boxes = refine(context, model.regressor, describer, propose(scene, model.anchors));
  const scored = outputsFor(context, model.scorer, describer, boxes)
    .map(([logit], at) => ({ ...boxes[at], score: 1 / (1 + Math.exp(-logit)) }))
    .filter(({ score }) => score >= MIN_SCORE)
    .sort((a, b) => b.score - a.score);
  return suppress(scored).map(({ label, score, node, ...box }) => ({
    label: scene.classes[label],
    score,
    box,
    area: describer.shareOf(label, box) * areaOf(box),
    node,
  }));
}
