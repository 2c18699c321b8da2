// The loss of a segmentation: cross-entropy, minus the mean soft Dice score of the classes. Dice
// makes a rare class count as much as a common one.
//
// A class's Dice is 2 I / S, with I = Σ p y and S = Σ (p + y) over the pixels. One batch holds too
// few objects to estimate those sums, so the gradient uses their running means.

/** For each class, I and S. Class 0 is the background, which has no Dice term. */
export interface DiceSums {
  shared: number[];
  total: number[];
  pixels: number;
}

export const noSums = (classes: number): DiceSums => ({
  shared: new Array(classes).fill(0),
  total: new Array(classes).fill(0),
  pixels: 0,
});

/** The weight that the running sums keep at each step. */
const MEMORY = 0.95;

export const withBatch = (running: DiceSums, batch: DiceSums[]): DiceSums => {
  const blend = (pick: (sums: DiceSums) => number) =>
    batch.reduce((total, sums) => total + pick(sums), MEMORY * pick(running));
  return {
    shared: running.shared.map((_, label) => blend(({ shared }) => shared[label])),
    total: running.total.map((_, label) => blend(({ total }) => total[label])),
    pixels: blend(({ pixels }) => pixels),
  };
};

/** Bounds the weight of a class that recent batches lacked. */
const MIN_SHARE = 0.01;

/** Gives a function that turns a pixel's scores into their gradient, in place, and adds to `sums`. */
export function pixelLoss(running: DiceSums, sums: DiceSums) {
  const classes = running.total.length;
  // The derivative of the Dice term by a class's probability, where the pixel has it and where not.
  const [whereTrue, whereFalse] = [1, 0].map((truth) =>
    Float64Array.from(running.total, (total, label) => {
      if (label === 0 || total === 0) return 0;
      const share = Math.max(total / running.pixels, MIN_SHARE);
      return (
        (Number(process.env.DI ?? 1) * 2 * (running.shared[label] / total - truth)) /
        (share * (classes - 1))
      );
    }),
  );
  return (scores: Float64Array, label: number): void => {
    let [highest, total, expected] = [scores[0], 0, 0];
    for (let k = 1; k < classes; k++) if (scores[k] > highest) highest = scores[k];
    for (let k = 0; k < classes; k++) {
      scores[k] = scores[k] === highest ? 1 : Math.exp(scores[k] - highest);
      total += scores[k];
    }
    for (let k = 0; k < classes; k++) {
      scores[k] /= total;
      sums.total[k] += scores[k];
      expected += scores[k] * (k === label ? whereTrue : whereFalse)[k];
    }
    sums.shared[label] += scores[label];
    sums.total[label]++;
    sums.pixels++;
    for (let k = 0; k < classes; k++)
      scores[k] *= 1 + (k === label ? whereTrue : whereFalse)[k] - expected;
    scores[label] -= 1;
  };
}
