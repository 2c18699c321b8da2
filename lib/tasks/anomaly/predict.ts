// From the levels' maps to a verdict.

import { evenAxis } from '../../features/nodes.js';
import type { Size } from '../../images/pixels.js';
import type { Context } from '../../runtime/context.js';
import { unpack } from '../../runtime/shared.js';
import { type Detection, detect } from '../../scoring/detections.js';
import { ANOMALY } from '../../scoring/inspection.js';
import type { Located, ScoreMap } from '../../scoring/maps.js';
import type { Predicting } from '../task.js';
import { addMap } from './lattice.js';
import { levelMaps, THRESHOLD } from './maps.js';
import type { AnomalyModel } from './model.js';
import { defineSceneOperation, type Scene, type SceneCall } from './scene.js';

/** Its one map is `maps.anomaly`, which is on the scale of the score. */
export interface Inspection extends Located {
  /** How unlike the good images this one is. */
  score: number;
  /** Whether the score is above the threshold. */
  isAnomalous: boolean;
  threshold: number;
}

function detectionsIn(map: ScoreMap, threshold: number, size: Size): Detection[] {
  const x = evenAxis(map.cols, map.x, map.stepX, map.stepX, size.width);
  const y = evenAxis(map.rows, map.y, map.stepY, map.stepY, size.height);
  const scores = {
    data: map.data.map((value) => value - threshold),
    rows: map.data.length,
    cols: 1,
  };
  const peaks = detect(
    { grid: { layer: 0, first: 0, x, y }, scores, classes: [ANOMALY], size, original: size },
    false,
  );
  return peaks.map(({ node, ...peak }) => ({ ...peak, score: map.data[node] }));
}

function warnOfSize(
  { imageSize, detectors }: AnomalyModel,
  { width, height }: Size,
  { warn }: SceneCall,
): void {
  if (!imageSize || (imageSize.width === width && imageSize.height === height)) return;
  if (detectors[0].isInvariant && imageSize.width === height && imageSize.height === width) return;
  warn(
    `It is ${width}x${height}, and the model learned from images of ${imageSize.width}x${imageSize.height}. It is not rescaled`,
  );
}

/** `levels` has each level's own score. */
export function scoreScene(
  context: Context,
  model: AnomalyModel,
  scene: Scene,
  call: SceneCall,
  threshold = THRESHOLD,
) {
  const { size } = scene;
  warnOfSize(model, size, call);
  const { levels, patches, neighbourhoods } = levelMaps(context, model, scene);
  const score = Math.max(...levels);
  const isAnomalous = score > threshold;

  // The neighbourhoods' map is coarse, so it is shown only where the patches' map finds nothing.
  const map = { ...patches, data: patches.data.slice() };
  if (levels[0] <= threshold && levels[1] > threshold) {
    const { data } = addMap(neighbourhoods, 1, { ...map, data: new Float32Array(map.data.length) });
    map.data = map.data.map((value, at) => Math.max(value, data[at]));
  }
  const detections = isAnomalous ? detectionsIn(map, threshold, size) : [];
  if (isAnomalous && detections.length === 0) {
    // A wrong count of parts has no place.
    detections.push({
      label: ANOMALY,
      score,
      box: { xmin: 0, ymin: 0, xmax: size.width, ymax: size.height },
      area: size.width * size.height,
    });
  }
  const inspection: Inspection = {
    score,
    isAnomalous,
    threshold,
    ...size,
    detections,
    maps: { [ANOMALY]: map },
  };
  return { inspection, levels };
}

export const predictAnomalies = defineSceneOperation(
  import.meta.url,
  'predict',
  ({ model }: Predicting<AnomalyModel>) => unpack(model).preparation,
  (context, scene, { model, threshold }, call) =>
    scoreScene(context, unpack(model), scene, call, threshold).inspection,
);
