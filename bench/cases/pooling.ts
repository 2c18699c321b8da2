// Pooling has no public call of its own, so these cases run the stage on this thread.

import { loadBackend } from '../../dist/backend/load.js';
import { type SparseMatrix, toDense } from '../../dist/base/matrix.js';
import { climb } from '../../dist/features/levels.js';
import { pool } from '../../dist/features/stages/pooling.js';
import { workingImage } from '../../dist/images/working.js';
import { Context, contextFor } from '../../dist/runtime/context.js';
import { WORKING_SIZE } from '../data/images.ts';
import { encoderOf, PLAIN_SETTINGS } from '../data/models.ts';
import { atSizes, defineCase } from '../harness/case.ts';
import { cosineOfRows } from '../harness/quality.ts';
import { WORD_SWEEP } from './shared.ts';

export const poolingCases = (['vq', 'gmm'] as const).flatMap((coder) =>
  atSizes({ headline: [200], sweep: WORD_SWEEP }, (k, tier) =>
    defineCase({
      name: `pooling ${coder}`,
      tier,
      async prepare(workload) {
        const model = await workload.model({ ...PLAIN_SETTINGS, coder, words: k });
        const [stream] = (await encoderOf(model)).streams;
        const [raster] = await workload.pictures(WORKING_SIZE, 'grey');
        // The codes are this context's scratch memory, which nothing else will reuse.
        const context = new Context(loadBackend('native'));
        const image = workingImage(context, { raster, original: raster, working: raster });
        const [{ codes, level }] = climb(context, stream, image);
        return {
          codes,
          extent: level.neighbourhood,
          size: WORKING_SIZE,
          geometry: stream.descriptor,
        };
      },
      size: ({ codes }) => `${codes.values.rows} nodes, k=${k}`,
      run: ({ codes, extent }, { backend }) =>
        pool(contextFor(loadBackend(backend)), codes, extent, 'root').values,
      peers: 'pooling.pool',
      quality: cosineOfRows(
        (pooled: SparseMatrix) => toDense(pooled).data,
        () => k,
      ),
    }),
  ),
);
