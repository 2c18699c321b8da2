// The evaluation's charts, as SVG. Vega escapes the labels.

import { parse, View } from 'vega';
import { compile, type TopLevelSpec } from 'vega-lite';
import { clamp, sum } from '../base/matrix.js';
import { defineOperation } from '../runtime/operation.js';
import type { Assessment } from '../scoring/assessment.js';
import type { Verdict } from '../scoring/inspection.js';
import type { CurvePoint } from '../scoring/metrics.js';
import { colourOf } from './colours.js';

/** Drawing takes long enough to belong on a worker. */
export const drawChart = defineOperation(
  import.meta.url,
  'chart',
  async (_, spec: TopLevelSpec) => {
    const config = {
      font: 'system-ui, sans-serif',
      view: { stroke: null },
      legend: { orient: 'top' as const, labelFontSize: 12, symbolSize: 300 },
      axis: { labelFontSize: 11, titleFontWeight: 'normal' as const, titleFontSize: 12 },
    };
    const view = new View(parse(compile(spec, { config }).spec), { renderer: 'none' });
    try {
      return await view.toSVG();
    } finally {
      view.finalize();
    }
  },
);

export interface Curve {
  label: string;
  /** Which classifier: the model's own, or one limited to some levels. */
  series: string;
  points: CurvePoint[];
}

export const MODEL_SERIES = 'model';
/** From the Okabe-Ito palette, which colour-blind readers can tell apart. */
const LEVEL_COLOURS = ['#e69f00', '#56b4e9', '#009e73', '#cc79a7', '#d55e00', '#0072b2'];

/**
 * Prefixes a label, because Vega uses values as object keys, and would lose one like "constructor".
 */
const keyOf = (label: string) => `#${label}`;
const WITHOUT_KEY = { labelExpr: 'slice(datum.value, 1)' };

type Axes = Record<'x' | 'y', object>;

function curvesSpec(
  curves: Curve[],
  axes: Axes,
  place: (point: CurvePoint) => object,
): TopLevelSpec {
  const series = [...new Set(curves.map((curve) => curve.series))];
  const colours = series.map((name, index) =>
    name === MODEL_SERIES ? '#1c2128' : LEVEL_COLOURS[index % LEVEL_COLOURS.length],
  );
  const values = curves.flatMap(({ label, series, points }) =>
    points.map((point, order) => ({ label: keyOf(label), series, order, ...place(point) })),
  );
  return {
    data: { values },
    facet: {
      field: 'label',
      type: 'nominal',
      title: null,
      header: { labelFontSize: 14, labelFontWeight: 'bold', labelLimit: 240, ...WITHOUT_KEY },
    },
    columns: 4,
    resolve: { axis: { x: 'independent' } },
    spec: {
      width: 245,
      height: 215,
      mark: { type: 'line', clip: true, strokeWidth: 1.5, aria: false },
      encoding: {
        x: { field: 'x', type: 'quantitative', ...axes.x },
        y: { field: 'y', type: 'quantitative', ...axes.y },
        order: { field: 'order' },
        color: { field: 'series', title: null, scale: { domain: series, range: colours } },
        strokeDash: {
          condition: { test: { field: 'series', equal: MODEL_SERIES }, value: [3, 3] },
          value: [1, 0],
        },
      },
    },
  };
}

/** A logarithmic axis has no zero, so rates below this are drawn at it. */
const MIN_RATE = 0.001;

export function detSpec(curves: Curve[]): TopLevelSpec {
  const log = {
    scale: { type: 'log', domain: [MIN_RATE, 1] },
    axis: { format: '~%', values: [0.001, 0.01, 0.1, 1] },
  };
  const axes = { x: { ...log, title: 'false alarms' }, y: { ...log, title: 'misses' } };
  return curvesSpec(curves, axes, ({ falseAlarmRate, hitRate }) => ({
    x: Math.max(falseAlarmRate, MIN_RATE),
    y: Math.max(1 - hitRate, MIN_RATE),
  }));
}

export function precisionRecallSpec(curves: Curve[]): TopLevelSpec {
  const linear = {
    scale: { domain: [0, 1] },
    axis: { format: '%', values: [0, 0.25, 0.5, 0.75, 1] },
  };
  const axes = { x: { ...linear, title: 'recall' }, y: { ...linear, title: 'precision' } };
  return curvesSpec(curves, axes, ({ hitRate, precision }) => ({ x: hitRate, y: precision }));
}

/** In pixels: the side that the matrix aims for, and the bounds on the side of a cell. */
const CONFUSION = { side: 900, minCell: 10, maxCell: 60 };

export function confusionSpec({ labels, counts }: Assessment['confusion']): TopLevelSpec {
  const values = counts.flatMap((row, truth) =>
    row
      .map((count, given) => ({
        truth: keyOf(labels[truth]),
        given: keyOf(labels[given]),
        count,
        share: count / sum(row),
      }))
      .filter(({ count }) => count > 0),
  );
  const step = clamp(CONFUSION.side / labels.length, CONFUSION.minCell, CONFUSION.maxCell);
  const axis = { type: 'nominal', scale: { domain: labels.map(keyOf) } } as const;
  const colour = {
    field: 'share',
    type: 'quantitative',
    scale: {
      range: ['#f3f7fc', '#0a4a90'] as string[],
      interpolate: 'lab',
      domain: [0, 1] as number[],
    },
    legend: null,
  } as const;
  return {
    data: { values },
    width: { step },
    height: { step },
    encoding: {
      x: {
        field: 'given',
        title: 'given label',
        axis: { labelAngle: -40, ...WITHOUT_KEY },
        ...axis,
      },
      y: { field: 'truth', title: 'true label', axis: WITHOUT_KEY, ...axis },
    },
    layer: [
      { mark: 'rect', encoding: { color: colour } },
      {
        mark: { type: 'text', fontSize: Math.min(12, step / 2.4) },
        encoding: {
          text: { field: 'count', type: 'quantitative' },
          color: {
            condition: { test: { field: 'share', gt: 0.55 }, value: '#fff' },
            value: '#1c2128',
          },
        },
      },
    ],
  };
}

/** Scores span orders of magnitude, so a bar covers a fixed share of an octave, within these many. */
const BARS = { perOctave: 8, octaves: 8 };

/** A histogram of the good images' scores, above one of the defective images'. */
export function distributionsSpec(verdicts: Verdict[], threshold: number): TopLevelSpec {
  // The bars start at the threshold, so that none holds both passed and rejected images.
  const origin = threshold || 1;
  const limit = BARS.perOctave * BARS.octaves;
  const barOf = (score: number) =>
    clamp(Math.ceil(BARS.perOctave * Math.log2(score / origin)), -limit, limit);
  const values = [
    ...Map.groupBy(verdicts, ({ isDefective, score }) => `${isDefective} ${barOf(score)}`).values(),
  ].map((own) => {
    const [from, to] = [-1, 0].map(
      (side) => origin * 2 ** ((barOf(own[0].score) + side) / BARS.perOctave),
    );
    return { kind: own[0].isDefective ? 'defective' : 'good', from, to, images: own.length };
  });
  const kinds = ['good', 'defective'];
  return {
    data: { values },
    facet: {
      row: {
        field: 'kind',
        sort: kinds,
        title: null,
        header: { labelFontSize: 14, labelFontWeight: 'bold' },
      },
    },
    resolve: { scale: { y: 'independent' } },
    spec: {
      width: 800,
      height: 130,
      layer: [
        {
          mark: { type: 'rect', stroke: '#fff', aria: false },
          encoding: {
            x: {
              field: 'from',
              type: 'quantitative',
              title: 'score',
              scale: { type: 'log', base: 2 },
            },
            x2: { field: 'to' },
            y: { field: 'images', type: 'quantitative', axis: { tickMinStep: 1 } },
            y2: { datum: 0 },
            color: {
              field: 'kind',
              legend: null,
              scale: { domain: kinds, range: [colourOf(1), colourOf(0)] },
            },
          },
        },
        {
          mark: { type: 'rule', strokeDash: [4, 4], aria: false },
          encoding: { x: { datum: origin } },
        },
      ],
    },
  };
}
