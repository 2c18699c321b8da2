import { sum } from '../../base/matrix.js';
import { number } from '../../base/options.js';
import { setting } from '../../base/settings.js';
import { percent } from '../../base/wording.js';
import { INVARIANCE } from '../../features/settings.js';
import { LEARNING } from '../../learn/settings.js';
import { ANOMALY } from '../../scoring/inspection.js';
import { defineTask, type TaskSummary } from '../task.js';
import { cellOf, THRESHOLD } from './maps.js';
import { type AnomalyModel, anomalyFields, isConsistent } from './model.js';
import { predictAnomalies } from './predict.js';

const ANOMALIES = {
  heading: 'Anomalies',
  settings: {
    falseRejectRate: setting(
      number(1e-6, 0.5),
      0.01,
      'the share of good images that the threshold may reject',
    ),
  },
};

function summarise({ preparation, alignment, detectors }: AnomalyModel): TaskSummary {
  const totalOf = (level: number) =>
    sum(detectors.map((one) => (one.level === level ? one.weight : 0)));
  return {
    preparation,
    classes: [{ label: ANOMALY }],
    threshold: THRESHOLD,
    alignment: alignment?.turning ? 'shift and turn' : alignment ? 'shift' : 'none',
    detectors: detectors.map((detector) => {
      const { level, stream, plane, layer, density, weight } = detector;
      return {
        level,
        stream:
          preparation.intensity?.channels && stream !== 'colour'
            ? `${stream} ${plane + 1}`
            : stream,
        layer,
        cell: cellOf(detector),
        words: 'means' in density ? density.means.rows : 1,
        weight: Number((weight / totalOf(level)).toFixed(2)),
      };
    }),
  };
}

/** Learns what good images look like, and finds where another differs. */
export const anomaly = defineTask({
  settings: [INVARIANCE, LEARNING, ANOMALIES],
  options: ['annotations', 'palette', 'instances', 'threshold', 'classes'],
  fields: anomalyFields,
  isConsistent,
  train: async (...all) => (await import('./train.js')).trainAnomalies(...all),
  summarise,
  predictor: {
    operation: predictAnomalies,
    content: 'scores',
    evaluate: async (run, model, inputs, options) =>
      (await import('./testing.js')).evaluateAnomalies(run, model, inputs, options),
    describeHeldOut: ({ falseRejectRate }) =>
      `the threshold is set to reject ${percent(falseRejectRate)}`,
  },
});
