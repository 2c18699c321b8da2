// The anchors of L-KMEANS: their random initialisation, and their update to the means.

import { type Anchors, type Assignment, anchorsEach } from '../../backend/backend.js';
import { candidatesOf } from '../../backend/candidates.js';
import { copyMatrix, type Matrix, range, rowOf } from '../../base/matrix.js';
import { Random } from '../../base/random.js';
import type { Job } from '../../runtime/job.js';
import { defineOperation } from '../../runtime/operation.js';
import { type CloudGeometry, cloudsIn, type Members } from './scenes.js';

/** Some roots of a scene, with the model of each. */
export type Assigned = Members & Assignment;

/** Nodes of one scene, and the anchor row to whose mean each contributes. Node -1 is all zeros. */
export interface Contributions {
  rows: Int32Array;
  nodes: Int32Array;
}

const takeMeans = defineOperation(
  import.meta.url,
  'means',
  (_, { old, scenes }: { old: Matrix; scenes: (Contributions & { values: Matrix })[] }): Matrix => {
    const { cols } = old;
    const sums = new Float64Array(old.data.length);
    const counts = new Float64Array(old.rows);
    for (const { rows, nodes, values } of scenes) {
      const { data } = values;
      for (let index = 0; index < rows.length; index++) {
        counts[rows[index]]++;
        if (nodes[index] < 0) continue;
        const from = nodes[index] * cols;
        const to = rows[index] * cols;
        for (let d = 0; d < cols; d++) sums[to + d] += data[from + d];
      }
    }
    const data = old.data.slice();
    for (const [row, count] of counts.entries()) {
      if (count === 0) continue;
      for (let at = row * cols; at < (row + 1) * cols; at++) data[at] = sums[at] / count;
    }
    return { ...old, data };
  },
);

/**
 * Moves each anchor row to the mean of its nodes, if it has any. Each scene lists its contributions
 * to the root and then to each part.
 */
export async function moveAnchors(
  job: Job,
  anchors: Anchors,
  members: Members[],
  contributions: Contributions[][],
): Promise<Anchors> {
  const inputs = [anchors.roots, ...anchors.parts].map((old, part) => ({
    old,
    scenes: members.map(({ scene }, index) => ({
      values: scene.nodes,
      ...contributions[index][part],
    })),
  }));
  const [roots, ...parts] = await job.all(takeMeans, inputs);
  return { roots, parts };
}

interface Scattering {
  anchors: Anchors;
  assigned: Assigned[];
  geometry: CloudGeometry;
  seed: number;
}

/** Puts each anchor's parts on a random configuration of one of its model's clouds, if it has any. */
export const scatterAnchors = defineOperation(
  import.meta.url,
  'scatter',
  (_, { anchors, assigned, geometry, seed }: Scattering): Anchors => {
    const random = new Random(seed);
    const cloudsOfModels = range(anchors.roots.rows).map(() => [] as [number, number][]);
    for (const [scene, { roots, models }] of assigned.entries()) {
      for (const [index, root] of roots.entries())
        cloudsOfModels[models[index]].push([scene, root]);
    }

    const each = anchorsEach(anchors);
    const parts = anchors.parts.map(copyMatrix);
    for (const [model, own] of cloudsOfModels.entries()) {
      random.shuffle(own);
      for (let member = 0; own.length > 0 && member < each; member++) {
        const [scene, root] = own[member % own.length];
        const clouds = cloudsIn(assigned[scene].scene, geometry);
        for (const [part, candidates] of clouds.parts.entries()) {
          const list = candidatesOf(candidates, root);
          const row = rowOf(parts[part], model * each + member).fill(0);
          if (list.length > 0) row.set(rowOf(clouds.nodes, list[random.below(list.length)]));
        }
      }
    }
    return { roots: anchors.roots, parts };
  },
);
