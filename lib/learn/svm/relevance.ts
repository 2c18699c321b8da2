// Weighs the channels of a multichannel model by what each says of the labels. With equal weights,
// an SVM needs many examples to learn that most channels hold nothing.
//
// A channel's F ratio is its columns' variance between the classes over that within them. Let F0 be
// the highest ratio that it reaches with shuffled labels. Its weight in inner products is (1 - F0/F)², the
// square of a James-Stein factor: 0 for a channel of noise, and soon near 1 for any that helps.

import { type Matrix, range, sum } from '../../base/matrix.js';
import { Random } from '../../base/random.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import type { LabelledRows, LevelColumns } from './problems.js';

/** A channel that says nothing by itself may still help beside another, so none is dropped. */
const MIN_GAIN = 0.01;

/** The sums of squares of some columns: between the labels, and within them. */
function scatterOf({ data, rows, cols }: Matrix, labels: Int32Array, { start, end }: LevelColumns) {
  const width = end - start;
  const totals = new Float64Array(width);
  const ofLabels = new Map<number, { count: number; sums: Float64Array }>();
  let squares = 0;
  for (let row = 0; row < rows; row++) {
    const own = ofLabels.get(labels[row]) ?? { count: 0, sums: new Float64Array(width) };
    ofLabels.set(labels[row], own);
    own.count++;
    for (let col = 0; col < width; col++) {
      const value = data[row * cols + start + col];
      own.sums[col] += value;
      totals[col] += value;
      squares += value * value;
    }
  }
  const ofMean = (sums: Float64Array, count: number) => sum(sums.map((one) => one * one)) / count;
  const explained = sum(Array.from(ofLabels.values(), ({ sums, count }) => ofMean(sums, count)));
  return { between: explained - ofMean(totals, rows), within: squares - explained };
}

function ratioOf({ rows, labels }: LabelledRows, parts: LevelColumns[]): number {
  const scatters = parts.map((part) => scatterOf(rows, labels, part));
  const classes = new Set(labels).size;
  const between = sum(scatters.map((one) => one.between)) / (classes - 1);
  return between / (Math.max(sum(scatters.map((one) => one.within)), 0) / (rows.rows - classes));
}

/** The highest of this many ratios is about one and a half deviations above their mean. */
const SHUFFLES = 8;

const measureGain = defineOperation(
  import.meta.url,
  'gain',
  (_, { rows, labels, parts }: LabelledRows & { parts: LevelColumns[] }) => {
    const random = new Random(0);
    const shuffled = () => Int32Array.from(random.shuffle([...labels]));
    const byChance = Math.max(
      ...range(SHUFFLES).map(() => ratioOf({ rows, labels: shuffled() }, parts)),
    );
    const ratio = ratioOf({ rows, labels }, parts);
    return ratio > byChance ? (1 - byChance / ratio) ** 2 : 0;
  },
);

/** The layout with each channel's `gain`. The best channel's is 1. */
export async function weighChannels(
  job: Job,
  { rows, labels }: LabelledRows,
  layout: LevelColumns[],
) {
  const channels = [...new Set(layout.map(({ channel }) => channel))];
  if (channels.length === 1) return layout;
  const inputs = channels.map((channel) => ({
    rows,
    labels,
    parts: layout.filter((part) => part.channel === channel),
  }));
  const gains = await job.all(measureGain, inputs);
  const best = Math.max(...gains);
  if (best === 0) return layout;
  return layout.map((part) => ({
    ...part,
    gain: Math.max(gains[channels.indexOf(part.channel)] / best, MIN_GAIN),
  }));
}
