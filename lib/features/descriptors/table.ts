// The kinds of descriptor. Each one's name here is its name in settings and in model files.

export { colour } from './colour.js';
export { own } from './own.js';
export { phog } from './phog.js';
export { sift } from './sift.js';
