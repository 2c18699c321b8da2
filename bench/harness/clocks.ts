// The clocks, in milliseconds.

import { existsSync, readFileSync } from 'node:fs';

const SCHEDULER_STATISTICS = '/proc/thread-self/schedstat';

/** Every thread of the process: workers, decoders and the garbage collector too. */
function processTime(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

const scheduledTime = () => Number.parseInt(readFileSync(SCHEDULER_STATISTICS, 'utf8'), 10) / 1e6;

/** At least the thread's CPU time: it also counts any wait for a free core. */
const busyTime = () => performance.eventLoopUtilization().active;

export const CLOCKS = {
  cpu: processTime,
  wall: () => performance.now(),
  'calling thread': existsSync(SCHEDULER_STATISTICS) ? scheduledTime : busyTime,
};

export type ClockName = keyof typeof CLOCKS;
