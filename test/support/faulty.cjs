// Preloaded, this makes a process and its threads fail to open the files that FAULTY matches, as a
// machine with a missing or read-only mount does.

const fs = require('node:fs');

const faulty = new RegExp(process.env.FAULTY);

function check(file) {
  if (!faulty.test(`${file}`)) return;
  throw Object.assign(new Error('ENOENT: not on this machine'), { code: 'ENOENT' });
}

const { openSync } = fs;
fs.openSync = (file, ...rest) => check(file) ?? openSync(file, ...rest);
for (const name of ['open', 'readFile']) {
  const original = fs.promises[name];
  fs.promises[name] = async (file, ...rest) => check(file) ?? original(file, ...rest);
}
require('node:module').syncBuiltinESMExports();
