export { HyperfeaturesError } from '../base/errors.js';
export type { Matrix } from '../base/matrix.js';
export { readNpy } from '../formats/npy-reader.js';
export type { Pixels } from '../images/pixels.js';
export { type ClassifierOptions, fitClassifier, type MatrixClassifier } from './classifier.js';
export {
  type Descriptors,
  densePhog,
  denseSift,
  type PhogOptions,
  type SiftOptions,
} from './descriptors.js';
export type { FitOptions, FitReport } from './fitting.js';
export { fitGmm, type Gmm, type GmmOptions, type GmmParameters } from './gmm.js';
export { fitKMeans, type KMeans, type KMeansOptions } from './kmeans.js';
export {
  type Graph,
  type LatentMatches,
  type LatentSearchOptions,
  latentSearch,
} from './latent-search.js';
export { fitLda, type Lda, type LdaOptions } from './lda.js';
export { fitSvm, type Svm, type SvmOptions } from './svm.js';
