// The page of `evaluate --report`.

import path from 'node:path';
import { rowOf, sum } from '../base/matrix.js';
import { nameOf } from '../images/example.js';
import type { Run } from '../images/run.js';
import type { ModelSummary } from '../model/summary.js';
import type { Job } from '../runtime/job.js';
import { defineOperation } from '../runtime/operation.js';
import { rankClasses, type Scored } from '../scoring/assessment.js';
import type { Evaluation, TestSet } from '../scoring/evaluation.js';
import { curveOf, type Ranking } from '../scoring/metrics.js';
import { findMistakes, labelsOfRow } from '../scoring/mistakes.js';
import {
  type Curve,
  confusionSpec,
  detSpec,
  drawChart,
  MODEL_SERIES,
  precisionRecallSpec,
} from './charts.js';
import { Html, html, page, table } from './html.js';
import { NO_PICTURE, thumbnailsOf, type View } from './thumbnails.js';
import { locationTables, scoreTables, type Table } from './wording.js';

/** More of either would make a page that nobody reads, of many megabytes. */
const MAX_CURVES = 40;
const MAX_SKIPPED = 50;

const levelsUpTo = (depth: number) => (depth === 0 ? 'level 0' : `levels 0-${depth}`);

const traceCurve = defineOperation(import.meta.url, 'curve', (_, ranking: Ranking) =>
  curveOf(ranking),
);

async function curvesOf(job: Job, scored: Scored, { classes }: Evaluation): Promise<Curve[]> {
  const shown = classes
    .map(({ missRate = -1 }, index) => ({ missRate, index }))
    .filter(({ missRate }) => missRate >= 0)
    .sort((a, b) => b.missRate - a.missRate)
    .slice(0, MAX_CURVES);
  const limited = scored.byDepth.length > 1 ? scored.byDepth : [];
  const curves: Curve[] = [];
  for (const [depth, scores] of [...limited, scored.scores].entries()) {
    const series = depth === limited.length ? MODEL_SERIES : levelsUpTo(depth);
    const rankings = await rankClasses(job, scored, scores);
    for (const { index } of shown) {
      curves.push({
        label: classes[index].label,
        series,
        points: await job.run(traceCurve, rankings[index]),
      });
    }
  }
  return curves;
}

async function mistakesOf(run: Run, { examples, frames, ...scored }: TestSet): Promise<Html> {
  const mistakes = await run.job.run(findMistakes, scored);
  if (mistakes.length === 0) return html`<p>There are none.</p>`;
  const views = mistakes.map(({ row }): View => {
    const [x, y, side] = frames ? rowOf(frames, row) : [];
    return { example: examples[scored.images[row]], square: frames && [x, y, side] };
  });
  const urls = await thumbnailsOf(run, views, { side: 270, isCut: false });
  const cards = mistakes.map(({ row }, index) => {
    const none = frames ? 'background' : 'no label';
    const { label = none, predicted = none } = labelsOfRow(scored, row);
    const name = nameOf(views[index].example, scored.images[row]);
    return html`<figure title="${name}"><img src="${urls.get(views[index]) ?? NO_PICTURE}" alt="${name}">
<figcaption><b>${label}</b>, taken for ${predicted}<small>${path.basename(name)}</small></figcaption></figure>`;
  });
  const outline = frames && ' An outline marks the place.';
  return html`<p>Those that the model was surest of.${outline}</p>
<div class="cards photos">${cards}</div>`;
}

export function tablesOf(tables: Table[]): Html {
  const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
  const drawn = tables.map(([headings, ...rows]) =>
    table(
      headings.map((text) => capitalised(`${text}`)),
      rows,
    ),
  );
  return html`<div class="tables">${drawn}</div>`;
}

function figuresOf(evaluation: Evaluation, { threshold }: ModelSummary): Html {
  const scores = tablesOf(scoreTables(evaluation));
  const located = locationTables(evaluation);
  if (located.length === 0) return scores;
  const { unit, isBackgroundSampled } = evaluation;
  const sampled = isBackgroundSampled && ' Only a sample is counted.';
  return html`<h2>Detections and masks</h2>
${threshold !== undefined && html`<p>Detections count if they reach the threshold of ${threshold.toFixed(2)}.</p>`}
${tablesOf(located)}
<h2>Scores of single ${unit}</h2>
<p>All that follows counts ${unit}, and says nothing of how well boxes fit.${sampled}</p>
${scores}`;
}

/** The images that no figure includes. */
export function omissionsOf({ skipped, unknownLabels }: Evaluation): Html | false {
  const rows = [
    ...Object.entries(unknownLabels).map(([label, count]) => [
      `${count} labelled ${label}`,
      'The model has no such class',
    ]),
    ...skipped.map(({ input, message }) => [input, message]),
  ];
  const more = rows.length - MAX_SKIPPED;
  return (
    rows.length > 0 &&
    html`<h2>Left out</h2>
<div class="prose">${table(['Images', 'Cause'], rows.slice(0, MAX_SKIPPED))}</div>
${more > 0 && html`<p>And ${more} more.</p>`}`
  );
}

export async function evaluationPage(
  run: Run,
  model: ModelSummary,
  evaluation: Evaluation,
  testSet: TestSet,
) {
  const curves = await curvesOf(run.job, testSet, evaluation);
  const specs = [
    confusionSpec(evaluation.confusion),
    ...(curves.length > 0 ? [detSpec(curves), precisionRecallSpec(curves)] : []),
  ];
  const [confusion, det, precisionRecall] = (await run.job.all(drawChart, specs)).map(
    (svg) => new Html(svg),
  );
  const cut =
    model.classes.length > MAX_CURVES && ` Only the ${MAX_CURVES} hardest classes are drawn.`;
  const omitted = evaluation.skipped.length + sum(Object.values(evaluation.unknownLabels));
  const own =
    testSet.byDepth.length > 1 &&
    ' The model gives each class the levels that did best in cross-validation.';
  const charts =
    det &&
    html`<h2>Detection error trade-off</h2>
<p>Each class against the rest. Lower is better.${own}${cut}</p>
${det}
<h2>Precision and recall</h2>
<p>Higher is better.</p>
${precisionRecall}`;
  const isHeldOut = 'suspectLabels' in evaluation;
  const mistakes = html`<h2>${isHeldOut ? 'Likeliest wrong labels' : 'Worst mistakes'}</h2>
${await mistakesOf(run, testSet)}`;
  return page(
    isHeldOut ? 'Cross-validation' : 'Evaluation',
    html`<p>${evaluation.images} images, ${omitted} left out. Task ${model.task}, preset ${model.preset}, model ${model.hash.slice(0, 12)}.</p>
${figuresOf(evaluation, model)}
${isHeldOut && mistakes}
${charts}
<h2>Confusion matrix</h2>
<p>A cell counts ${evaluation.unit}, and is as dark as its share of its row.</p>
${confusion}
${!isHeldOut && mistakes}
${omissionsOf(evaluation)}`,
  );
}
