// The fallback: each kernel as its plain definition. It is the oracle for the SIMD code.

import type { Backend } from '../backend.js';
import { applyAffine, packAffine } from './affine.js';
import { gatherWindows, orientationCells } from './cells.js';
import { nearest, posteriors, squaredDistances, tabulate } from './codebook.js';
import { addDoubledGrid, backpropagate, convolve, halveGrid } from './convolution.js';
import { addSoftmax, densify, exponentiate, signedLogarithm, squareRoots } from './elementwise.js';
import { filterLines } from './filter.js';
import { matchCodes } from './hamming.js';
import { scanClouds, searchClouds } from './latent-search.js';
import { inferTopics, scoreTopics } from './lda.js';
import { addMoments } from './moments.js';
import { phog } from './phog.js';
import { pool } from './pooling.js';
import { mixChannels, shrink } from './pyramid.js';
import { blur, findExtrema, sampleGrids } from './scale-space.js';
import { sift } from './sift.js';
import { steerWindows } from './steering.js';
import { subspaceDistances } from './subspaces.js';
import { svmEpoch, svmScores } from './svm.js';

export const typescriptBackend: Backend = {
  name: 'typescript',
  simd: 'none',
  mixChannels,
  shrink,
  signedLogarithm,
  squareRoots,
  filterLines,
  orientationCells,
  gatherWindows,
  steerWindows,
  sift,
  phog,
  packAffine,
  applyAffine,
  tabulate,
  nearest,
  squaredDistances,
  posteriors,
  addMoments,
  subspaceDistances,
  addSoftmax,
  densify,
  pool,
  inferTopics,
  scoreTopics,
  svmEpoch,
  svmScores,
  searchClouds,
  scanClouds,
  exponentiate,
  convolve,
  backpropagate,
  halveGrid,
  addDoubledGrid,
  blur,
  findExtrema,
  sampleGrids,
  matchCodes,
};
