// Prints what both builds need, so that binding.gyp and CMakeLists.txt cannot drift apart:
//   node native/build-inputs.cjs core|binding|includes|defines
// Paths are relative to the package, because gyp cannot quote one that holds a space.

const { readdirSync } = require('node:fs');
const path = require('node:path');

/** @param {string} folder */
const sourcesIn = (folder) =>
  readdirSync(path.join(__dirname, folder))
    .filter((name) => name.endsWith('.cc'))
    .sort()
    .map((name) => `native/${folder}/${name}`);

/** @param {string} folder */
const fromPackage = (folder) =>
  path.relative(path.dirname(__dirname), folder).replaceAll(path.sep, '/');

/** @type {Record<string, () => string[]>} */
const lists = {
  core: () => [...sourcesIn('simd'), ...sourcesIn('core')],
  binding: () => sourcesIn('binding'),
  includes: () => [
    'native',
    fromPackage(require('@img/sharp-libvips-dev/include')),
    fromPackage(path.dirname(require.resolve('node-addon-api'))),
  ],
  defines: () => [
    'NAPI_VERSION=8',
    'NAPI_CPP_EXCEPTIONS',
    'NODE_ADDON_API_CPP_EXCEPTIONS_ALL',
    'NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS',
  ],
};

console.log(
  process.argv
    .slice(2)
    .flatMap((name) => lists[name]())
    .join('\n'),
);
