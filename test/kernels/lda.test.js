import { fitLda } from 'hyperfeatures/kernels';
import t from 'tap';
import { near, refuses } from '../support/checks.js';
import { cosine, matrixOf, Random, rowsOf, sum, times } from '../support/numbers.js';
import { needsPython, oracle } from '../support/oracle.js';

const BACKENDS = ['native', 'typescript'];

function draw(random, weights) {
  let rest = random.next() * sum(weights);
  return weights.findIndex((weight) => {
    rest -= weight;
    return rest < 0;
  });
}

/** Documents from LDA's own story. Pólya's urn draws their topics, with θ integrated out. */
function corpus({ documents, words, k, alpha, length = 60 }) {
  const random = new Random(1);
  const topics = times(k, () => {
    const weights = times(words, () => random.next() ** 12);
    return weights.map((weight) => weight / sum(weights));
  });
  const rows = times(documents, () => {
    const [urn, counts] = [times(k, () => alpha), times(words, () => 0)];
    for (let word = 0; word < length; word++) {
      const topic = draw(random, urn);
      urn[topic]++;
      counts[draw(random, topics[topic])]++;
    }
    return counts;
  });
  return { counts: matrixOf(rows), topics };
}

const wide = corpus({ documents: 120, words: 40, k: 30, alpha: 0.04 });

t.test('it recovers planted topics, and their α', async (t) => {
  const { counts, topics } = corpus({ documents: 1500, words: 50, k: 6, alpha: 0.2 });
  const lda = await fitLda(counts, { k: 6, iterations: 80, tolerance: 1e-6 });
  const matches = topics.map((topic) =>
    Math.max(...rowsOf(lda.topics).map((found) => cosine(found, topic))),
  );
  near(
    t,
    matches,
    times(6, () => 1),
    0.01,
    'the topics',
  );
  near(
    t,
    lda.alpha,
    times(6, () => 0.2),
    0.06,
    'α',
  );
});

t.test('the bound never falls', async (t) => {
  for (const backend of BACKENDS) {
    // More topics than words too, and inference that is cut short.
    for (const options of [{ k: 30 }, { k: 55, alpha: 0.01 }, { k: 12, documentIterations: 3 }]) {
      const settings = { ...options, backend, iterations: 20, tolerance: 0 };
      const { history } = await fitLda(wide.counts, settings);
      const worst = Math.min(...times(19, (round) => history[round + 1] - history[round]));
      t.ok(worst > 1e-6 * history[0], `${backend} ${JSON.stringify(options)}: gains ${worst}`);
    }
  }
});

t.test('with one topic, the bound is the log-likelihood of the frequencies', async (t) => {
  const lda = await fitLda(
    matrixOf([
      [3, 1, 0],
      [1, 0.5, 2.5],
    ]),
    { k: 1, iterations: 2 },
  );
  near(t, lda.topics, [4 / 8, 1.5 / 8, 2.5 / 8], 1e-6);
  near(t, lda.history[1], sum([4, 1.5, 2.5].map((count) => count * Math.log(count / 8))), 1e-4);
});

t.test('inference agrees with scikit-learn', needsPython, async (t) => {
  const alphas = [0.01, 0.1, 1];
  const init = matrixOf(wide.topics.map((topic) => topic.map((share) => share + 1e-9)));
  const wanted = oracle('learners', 'topic_shares', { counts: wide.counts, topics: init, alphas });
  const exact = { documentIterations: 5000, documentTolerance: 1e-6 };
  for (const backend of BACKENDS) {
    for (const [index, alpha] of alphas.entries()) {
      const given = { k: 30, init, alpha, iterations: 0, backend };
      const shares = async (options) =>
        (await fitLda(wide.counts, { ...given, ...options })).infer(wide.counts);
      near(t, await shares(exact), wanted[index], 1e-3, `${backend}, α = ${alpha}`);
      const cosines = rowsOf(await shares()).map((row, at) => cosine(row, wanted[index][at]));
      t.ok(sum(cosines) / cosines.length > 0.999, 'and nearly so at the default tolerance');
    }
  }
});

t.test('a tiny α, an unused word, an empty document, and extreme counts', async (t) => {
  const rows = rowsOf(wide.counts).map((row) => [...row, 0]);
  const scaled = (factor) => rows[0].map((count) => count * factor);
  const counts = matrixOf([scaled(0), scaled(1e-30), scaled(1e-4), scaled(1e7), ...rows]);
  const unseen = matrixOf([[...times(40, () => 0), 5]]);
  for (const backend of BACKENDS) {
    for (const alpha of [1e-300, 1e-4, 1000, undefined]) {
      const lda = await fitLda(counts, { k: 20, alpha, iterations: 5, backend });
      const results = [lda.topics, await lda.infer(counts), await lda.infer(unseen)];
      const totals = results.flatMap(rowsOf).map(sum);
      near(
        t,
        totals,
        totals.map(() => 1),
        1e-5,
        `${backend}, α = ${alpha}: all sum to 1`,
      );
      t.ok([...lda.history, ...lda.alpha].every(Number.isFinite), 'and all is finite');
    }
    const blank = await fitLda(
      matrixOf([
        [0, 0],
        [0, 0],
      ]),
      { k: 3, backend },
    );
    near(
      t,
      blank.topics,
      times(6, () => 0.5),
      1e-6,
      'no words at all',
    );
  }
});

t.test('a negative count is refused with its row', async (t) => {
  const bad = matrixOf([
    [1, 2],
    [3, -1],
  ]);
  for (const backend of BACKENDS) {
    await refuses(t, fitLda(bad, { k: 2, backend }), 'INVALID_DATA', /Row 1 /);
    const lda = await fitLda(matrixOf([[1, 2]]), { k: 2, backend });
    await refuses(t, lda.infer(bad), 'INVALID_DATA', /Row 1 /);
  }
});
