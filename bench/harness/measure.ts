// From a case to its row of results.

import type { BackendName } from 'hyperfeatures';
import type { Workload } from '../data/workload.ts';
import type { Case, Tier } from './case.ts';
import type { ClockName } from './clocks.ts';
import type { Python } from './python.ts';
import { type Contender, type Role, race, summarise, timer } from './race.ts';

export interface Timing {
  name: string;
  role: Role;
  /** Milliseconds for the whole of the work, or for one image. */
  median: number;
  spread?: number;
  samples: number[];
  /** Below 1 if the times were measured on that share of the work, and scaled up. */
  share: number;
  quality?: number;
}

export interface Row {
  name: string;
  size: string;
  tier: Tier;
  clock: ClockName;
  /** The native backend first, then the fallback, the extras, and the peers from the fastest. */
  timings: Timing[];
  overFallback?: number;
  overPeer?: number;
  shareOfPeak?: number;
  qualityName?: string;
  remarks: string[];
}

export interface Bench {
  workload: Workload;
  python?: Python;
  fallback: boolean;
  repeats: number;
  /** Floating-point operations a second. */
  peak: number;
}

export const timingOf = ({ timings }: Pick<Row, 'timings'>, role: Role) =>
  timings.find((timing) => timing.role === role);

function backendContender(definition: Case, whole: unknown, backend: BackendName): Contender {
  const { run, reduce, quality, clock } = definition;
  const role = backend === 'native' ? 'native' : 'fallback';
  const { input, share } =
    role === 'fallback' && reduce ? reduce(whole) : { input: whole, share: 1 };
  let result: unknown;
  const work = async () => {
    result = await run(input, { backend, threads: 1 });
  };
  const isComparable = quality && (share === 1 || quality.isRowByRow);
  const answer = isComparable ? async () => quality.flatten(result) : undefined;
  return { name: role, role, share, time: timer(work, clock), answer };
}

function ownContenders(definition: Case, input: unknown, { fallback }: Bench): Contender[] {
  const contenders = [backendContender(definition, input, 'native')];
  if (fallback && definition.fallback !== false) {
    contenders.push(backendContender(definition, input, 'typescript'));
  }
  for (const { name, run, clock = definition.clock } of definition.extras ?? []) {
    contenders.push({ name, role: 'extra', share: 1, time: timer(() => run(input), clock) });
  }
  return contenders;
}

async function scoreAnswers({ quality }: Case, input: unknown, contenders: Contender[]) {
  const scores: (number | undefined)[] = [];
  const native = await contenders[0].answer?.();
  if (!quality || !native) return scores;
  for (const contender of contenders) {
    const answer = await contender.answer?.();
    if (answer && contender.share === 1 && answer.length !== native.length) {
      throw new Error(`${contender.name} gave ${answer.length} numbers, not ${native.length}`);
    }
    scores.push(answer && (await quality.score(answer, native, input)));
  }
  return scores;
}

export async function measure(definition: Case, bench: Bench): Promise<Row> {
  const input = await definition.prepare(bench.workload);
  const peers = definition.peers ? await bench.python?.enter(definition.peers, input) : undefined;
  const contenders = [...ownContenders(definition, input, bench), ...(peers?.contenders ?? [])];
  const times = await race(contenders, bench.repeats);
  const scores = await scoreAnswers(definition, input, contenders);

  const images = definition.images?.(input) ?? 1;
  const timings = contenders.map(({ name, role, share }, index): Timing => {
    const samples = times[index].map((time) => time / share / images);
    return { name, role, ...summarise(samples), samples, share, quality: scores[index] };
  });
  timings.sort((a, b) => (a.role === 'peer' && b.role === 'peer' ? a.median - b.median : 0));

  const [native] = timings;
  const speedUpOver = (role: Role) => {
    const other = timingOf({ timings }, role);
    return other && other.median / native.median;
  };
  const operations = definition.operations?.(input);
  const medians = Object.fromEntries(timings.map(({ name, median }) => [name, median]));
  const remark = definition.remark?.(medians);
  return {
    name: definition.name,
    size: definition.size(input),
    tier: definition.tier,
    clock: definition.clock ?? 'cpu',
    timings,
    overFallback: speedUpOver('fallback'),
    overPeer: speedUpOver('peer'),
    shareOfPeak: operations && (1000 * operations) / (native.median * images) / bench.peak,
    qualityName: definition.quality?.name,
    remarks: [...(remark ? [remark] : []), ...(peers?.problems ?? [])],
  };
}
