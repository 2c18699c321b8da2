// Preloaded into a process that is measured. It answers on the IPC channel, and leaves its peak
// memory and its CPU time.

const { readFileSync, writeFileSync } = require('node:fs');
const { monitorEventLoopDelay } = require('node:perf_hooks');
const { isMainThread } = require('node:worker_threads');

if (isMainThread) {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  process.on('message', () => {
    delays.enable();
    process.send?.({ resident: process.memoryUsage.rss(), delay: delays.percentile(99) / 1e6 });
  });
  process.channel?.unref();
  process.on('exit', () => {
    // maxRSS would start from the parent's size.
    const kilobytes = readFileSync('/proc/self/status', 'utf8').match(/VmHWM:\s*(\d+)/)?.[1];
    const { user, system } = process.cpuUsage();
    writeFileSync(`${process.pid}.usage`, `${1024 * Number(kilobytes)} ${(user + system) / 1e6}`);
  });
}
