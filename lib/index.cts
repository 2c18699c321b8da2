// The entry for require(), which gives the same module as import does.
export * from './index.js';
