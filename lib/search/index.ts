// The public searches. Each loads its work when it is called, which keeps an import quick.

import type { Inputs } from '../datasets/inputs.js';
import type { Duplicates, DuplicatesOptions } from './duplicates.js';
import type { Similar, SimilarOptions } from './similar.js';

/**
 * Finds the images that are copies of one another: resized, recompressed, mirrored, turned, cropped,
 * captioned, or pasted into something else. It changes none of them.
 *
 * @example
 * const { groups } = await duplicates('photos/');
 * for (const { paths: [best, ...copies] } of groups) console.log(best, copies);
 */
export async function duplicates(inputs: Inputs, options?: DuplicatesOptions): Promise<Duplicates> {
  return (await import('./duplicates.js')).findDuplicates(inputs, options);
}

/**
 * Finds the stored images whose vectors are nearest to each query's.
 *
 * @example
 * const { results } = await similar('query.jpg', { in: 'features.npy', model });
 * console.log(results[0].neighbours);
 */
export async function similar(queries: Inputs, options: SimilarOptions): Promise<Similar> {
  return (await import('./similar.js')).findSimilar(queries, options);
}
