// The page of `evaluate --report` for a pass-or-fail inspection.

import path from 'node:path';
import { nameOf } from '../images/example.js';
import type { Run } from '../images/run.js';
import type { ModelSummary } from '../model/summary.js';
import type { Evaluation, TestSet } from '../scoring/evaluation.js';
import { distributionsSpec, drawChart } from './charts.js';
import { omissionsOf, tablesOf } from './evaluation.js';
import { Html, html, page } from './html.js';
import { NO_PICTURE, thumbnailsOf } from './thumbnails.js';
import { inspectionTables } from './wording.js';

/** About as many as a person will look through. */
const MAX_SHOWN = 12;

/** The escapes or the false rejects, those farthest from the threshold first. */
async function mistakesOf(run: Run, { examples, inspection }: TestSet, areDefective: boolean) {
  const { threshold = 0, verdicts = [] } = inspection ?? {};
  const views = verdicts
    .map((verdict, index) => ({
      ...verdict,
      name: nameOf(examples[index], index),
      example: examples[index],
      square: verdict.worst,
    }))
    .filter(
      ({ isDefective, isRejected }) => isDefective === areDefective && isRejected !== isDefective,
    )
    .sort((a, b) => Math.abs(b.score - threshold) - Math.abs(a.score - threshold));
  if (views.length === 0) return html`<p>There are none.</p>`;
  const shown = views.slice(0, MAX_SHOWN);
  const urls = await thumbnailsOf(run, shown, { side: 270, isCut: false });
  const cards = shown.map(
    (
      view,
    ) => html`<figure title="${view.name}"><img src="${urls.get(view) ?? NO_PICTURE}" alt="${view.name}">
<figcaption><b>${view.label}</b>, score ${view.score.toFixed(2)}<small>${path.basename(view.name)}</small></figcaption></figure>`,
  );
  return html`<p>The worst ${shown.length} of ${views.length}. An outline marks the place with the highest score.</p>
<div class="cards photos">${cards}</div>`;
}

export async function inspectionPage(
  run: Run,
  model: ModelSummary,
  evaluation: Evaluation,
  testSet: TestSet,
) {
  const { threshold = 0, verdicts = [] } = testSet.inspection ?? {};
  const chart = await run.job.run(drawChart, distributionsSpec(verdicts, threshold));
  return page(
    'Inspection',
    html`<p>Task ${model.task}, model ${model.hash.slice(0, 12)}.</p>
${tablesOf(inspectionTables(evaluation))}
<h2>Score distributions</h2>
<p>Images to the right of the dashed threshold, ${threshold}, are rejected.</p>
${new Html(chart)}
<h2>Escapes: defective images that pass</h2>
${await mistakesOf(run, testSet, true)}
<h2>False rejects: good images that fail</h2>
${await mistakesOf(run, testSet, false)}
${omissionsOf(evaluation)}`,
  );
}
