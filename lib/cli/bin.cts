#!/usr/bin/env node
// sharp decodes on libuv's pool, which has four threads unless this is set before its first use.
// Loading an ES module is such a use, so the command's entry is CommonJS.
import os = require('node:os');

process.env.UV_THREADPOOL_SIZE ??= `${Math.min(os.availableParallelism() + 4, 1024)}`;

/** A failed system call, a file of the package that does not load, or a lack of memory. */
const isSystemFailure = ({ syscall, code = '', message }: NodeJS.ErrnoException) =>
  syscall !== undefined ||
  /MODULE_NOT_FOUND|DLOPEN_FAILED/.test(code) ||
  /allocation failed/i.test(message);

// Such a failure can come from anywhere, even from loading the program, so it is coded here, with
// nothing imported. Any other error that gets this far is a bug, and keeps its stack trace.
process.on('uncaughtExceptionMonitor', (error) => {
  if (!isSystemFailure(Object(error))) return;
  process.stderr.write(`error: ${error.message.replace(/\p{Cc}/gu, ' ')} [SYSTEM_FAILED]\n`);
  process.exit(1);
});

const { main }: typeof import('./program.js') = require('./program.js');

main(process.argv).then((status) => {
  process.exitCode = status;
  // A command that failed may have left a read of stdin waiting.
  if (process.argv.includes('-')) process.stdin.destroy();
});
