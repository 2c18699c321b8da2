// The default number of threads follows a container's CPU quota.

import { availableParallelism } from 'node:os';
import t from 'tap';
import { usableCores } from '../../dist/runtime/cores.js';
import { folderOf } from '../support/models.js';

const all = availableParallelism();
const skip = (process.platform !== 'linux' || all < 2) && 'needs Linux and two cores';

const version2 = (group, quotas) => ({
  'proc/self/cgroup': `0::${group}\n`,
  ...Object.fromEntries(
    Object.entries(quotas).map(([at, quota]) => [
      `sys/fs/cgroup/${at}/cpu.max`,
      `${quota} 100000\n`,
    ]),
  ),
});

const version1 = (quota) => ({
  'proc/self/cgroup': '5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n',
  'sys/fs/cgroup/cpu/cpu.cfs_quota_us': `${quota}\n`,
  'sys/fs/cgroup/cpu/cpu.cfs_period_us': '100000\n',
});

for (const [name, files, cores] of [
  ['no control groups', {}, all],
  ['no quota', version2('/', { '.': 'max' }), all],
  ['one core', version2('/', { '.': 100_000 }), 1],
  ['a tenth of a core', version2('/', { '.': 10_000 }), 1],
  ['a core and a half', version2('/', { '.': 150_000 }), 2],
  ['more than the machine has', version2('/', { '.': 1e9 }), all],
  ["a parent's quota", version2('/pod/app', { pod: 100_000, 'pod/app': 'max' }), 1],
  ["a sibling's quota", version2('/pod/app', { 'pod/other': 100_000 }), all],
  ['a group named by containerd', version2('/a.slice:cri:b', { 'a.slice:cri:b': 100_000 }), 1],
  ['nonsense', version2('/', { '.': 'lots' }), all],
  ['version 1, one core', version1(100_000), 1],
  ['version 1, no quota', version1(-1), all],
]) {
  t.test(name, { skip }, async (t) => t.equal(usableCores(folderOf(t, files)()), cores));
}
