// The tasks. Each one's name here is its name in options and in model files.

export { anomaly } from './anomaly/task.js';
export { classify } from './classify/task.js';
export { cloud } from './cloud/task.js';
export { encode } from './encode/task.js';
export { regions } from './regions/task.js';
export { segment } from './segment/task.js';
