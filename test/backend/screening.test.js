// Codebooks that are large enough to be screened in bytes give what the definition gives.

import t from 'tap';
import { blocksOf } from '../../dist/base/matrix.js';
import { nameOf, nearest, posteriors, targets } from '../support/backends.js';
import { near } from '../support/checks.js';
import { matrixOf, Random, rowsOf, sum, times, uniform } from '../support/numbers.js';

/** Each has at least 32 words and terms, and 4,000 products a row: 20,000 for a mixture. */
const SHAPES = [
  { words: 33, cols: 128 },
  { words: 131, cols: 35 },
  { words: 601, cols: 32 },
  { words: 80, cols: 128, gaussian: true },
  { words: 161, cols: 67, gaussian: true },
  { words: 610, cols: 17, gaussian: true },
  // This one is left to the product in floats.
  { words: 40, cols: 20, gaussian: true },
];

const OPTIONS = { temperature: 1.5, cutoff: 0.01 };

const everywhere = (change) => (problem) => {
  for (const key of ['means', 'rows']) problem[key] = problem[key].map((row) => row.map(change));
};

function scaledBy(factor) {
  return (problem) => {
    everywhere((value) => value * factor)(problem);
    problem.precisions = problem.precisions?.map((row) => row.map((value) => value / factor ** 2));
  };
}

/** Each changes a problem in place. */
const HARDSHIPS = {
  'plain rows': () => {},
  'an outlying centre': ({ means }) => means[5].fill(3000),
  'far from the origin': everywhere((value) => value + 1e4),
  'far from every word': (problem) => {
    problem.rows = problem.rows.map((row) => row.map((value) => 8 * (value - 0.5)));
  },
  'rows on the words, and of zeros': ({ means, rows }) => {
    rows.splice(0, 20, ...means.slice(-20));
    rows[20].fill(0);
  },
  'a huge scale': scaledBy(2 ** 40),
  'a tiny scale': scaledBy(2 ** -40),
  'constant columns': everywhere((value, col) => (col % 3 === 0 ? col : value)),
  'one wide column': everywhere((value, col) => (col === 3 ? 300 * value : value)),
  'words that are sharp in some columns, or in all': ({ means, precisions, rows }) => {
    for (let word = 0; word < 12; word++) {
      precisions?.[word].fill(1e9, 0, word % 2 ? 3 : undefined);
      rows[word] = means[word].map((value, col) => value + (col < 3 || word % 2 ? 0 : 1e-5));
      rows[12 + word].splice(0, 3, ...means[word].slice(0, 3));
    }
  },
  'words that all but coincide': (problem) => {
    problem.means = problem.means.map((mean) => mean.map((value) => 0.5 + value / 1000));
  },
};

/** Rows lie between two words, where the choice is closest. */
function problemOf({ words, cols, gaussian }, harden = () => {}) {
  const random = new Random(words);
  const table = (low, high) => times(words, () => [...uniform(random, cols, low, high)]);
  const means = table(0, 1);
  const rows = times(53, () => {
    const [a, b] = times(2, () => means[random.below(words)]);
    return a.map((value, col) => (value + b[col]) / 2 + 0.02 * random.normal());
  });
  const problem = { means, rows, precisions: gaussian ? table(4, 12) : undefined };
  harden(problem);
  const mixture = gaussian && {
    precisions: matrixOf(problem.precisions).data,
    constants: uniform(random, words, -1, 1),
  };
  return { words: { means: matrixOf(problem.means), ...mixture }, rows: matrixOf(problem.rows) };
}

function scoresOf({ means, precisions, constants }, row) {
  return times(means.rows, (word) => {
    let score = constants?.[word] ?? 0;
    for (let col = 0, at = word * row.length; col < row.length; col++, at++) {
      score -= ((precisions?.[at] ?? 1) * (row[col] - means.data[at]) ** 2) / 2;
    }
    return score;
  });
}

/** How far some votes are from the softmax. A word at the cutoff may fall on either side of it. */
function errorOf(votes, scores) {
  const best = Math.max(...scores);
  const odds = scores.map((score, word) => {
    const share = Math.exp((score - best) / OPTIONS.temperature);
    return share > OPTIONS.cutoff * (votes[word] > 0 ? 0.99 : 1.01) ? share : 0;
  });
  const total = sum(odds);
  return Math.max(...odds.map((share, word) => Math.abs(share / total - votes[word])));
}

for (const shape of SHAPES) {
  t.test(JSON.stringify(shape), async (t) => {
    for (const [name, harden] of Object.entries(HARDSHIPS)) {
      const { words, rows } = problemOf(shape, harden);
      const scores = rowsOf(rows).map((row) => scoresOf(words, row));
      const zeros = scores.map(() => 0);
      for (const target of targets) {
        const losses = nearest(target, words, rows).map((word, row) => {
          const best = Math.max(...scores[row]);
          return (best - scores[row][word]) / (Math.abs(best) || 1);
        });
        near(t, losses, zeros, 1e-6, `${name}: the best word on ${nameOf(target)}`);
        // Without precisions, such scores are too large for float32 to give their differences.
        if (name === 'a huge scale' && !shape.gaussian) continue;
        const { codes } = posteriors(target, words, rows, OPTIONS);
        const errors = codes.map((votes, row) => errorOf(votes, scores[row]));
        near(t, errors, zeros, 2e-3, `${name}: the votes on ${nameOf(target)}`);
      }
    }

    for (const target of targets) {
      t.test(`ties, bad rows and batches on ${nameOf(target)}`, async (t) => {
        const last = shape.words - 1;
        const { words, rows } = problemOf(shape, ({ means, precisions, rows }) => {
          means[last] = means[7];
          if (precisions) precisions[last] = precisions[7];
          rows[0] = means[7];
          rows[1][0] = Number.NaN;
          rows[2][shape.cols - 1] = Number.POSITIVE_INFINITY;
          rows[3][9] = Number.NEGATIVE_INFINITY;
          rows[4].fill(1e6);
        });
        words.constants?.copyWithin(last, 7, 8);
        const [chosen, { codes }] = [nearest, posteriors].map((run) => run(target, words, rows));
        t.strictSame(chosen.slice(0, 4), [7, -1, -1, -1], 'the first of equals, or no word');
        near(t, codes[0][last], codes[0][7], 1e-6, 'equal words share a vote');
        near(t, codes.slice(0, 5).map(sum), [1, 0, 0, 0, 1], 1e-5, 'only finite rows vote');
        for (const blocks of [blocksOf(rows, 1), blocksOf(rows, 19)]) {
          const each = (run) => blocks.map((block) => run(target, words, block));
          t.strictSame(each(nearest).flat(), chosen);
          const batched = each(posteriors).flatMap((block) => block.codes);
          near(t, batched, codes, 0, `the same votes in ${blocks.length} batches`);
        }
      });
    }
  });
}
