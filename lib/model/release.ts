import { createRequire } from 'node:module';
import path from 'node:path';
import { turbo } from '../images/turbo.js';
import type { Model } from './model.js';

const require = createRequire(import.meta.url);

export const { version: RELEASE, description: DESCRIPTION } =
  require('../../package.json') as Record<string, string>;

/** A package's version, without loading it. `depth` is how far down its entry file is. */
const versionOf = (name: string, depth: number): string =>
  require(path.join(require.resolve(name), '../'.repeat(depth), 'package.json')).version;

export const backendOf = ({ backend }: Pick<Model, 'backend'>) =>
  backend.name === 'native' ? `native ${backend.simd}` : backend.name;

/** Everything beside the model that decides the last bits of a feature. */
export function engineOf(model: Pick<Model, 'backend'>): string {
  const parts = [`hyperfeatures ${RELEASE}`, backendOf(model), `sharp ${versionOf('sharp', 2)}`];
  if (turbo) parts.push(`jpeg-turbo ${versionOf('@julusian/jpeg-turbo', 1)}`);
  return parts.join(', ');
}
