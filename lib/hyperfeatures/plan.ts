// From the flat settings that users give to what each stage of each level is to be.

import type { Preparation } from '../images/working.js';
import type { Settings } from '../settings.js';
import type { CoderPlan } from '../stages/coder.js';
import { type Descriptor, lengthOf, patchOf } from '../stages/descriptor.js';
import type { Extent } from '../stages/pooling.js';
import type { DocumentKind } from '../stages/topics.js';

export interface LevelPlan {
  projection?: { dimensions: number; whitening: number };
  coder: CoderPlan;
  neighbourhood: Extent;
  topics?: { document: DocumentKind; count: number };
  squareRoots: boolean;
}

export interface StreamPlan {
  descriptor: Descriptor;
  levels: LevelPlan[];
}

const numbersIn = (text: string) => text.split('x').map(Number);

/** A setting's value for one level: the list's last value serves every level above it. */
const at = <T>(values: T[], level: number) => values[Math.min(level, values.length - 1)];

function planLevels(settings: Settings, descriptor: Descriptor, words: number[]): LevelPlan[] {
  const { coder, cutoff, squareRoots } = settings;
  return words.map((count, level) => {
    const width =
      level === 0 ? lengthOf(descriptor) : at(settings.topics, level - 1) || words[level - 1];
    const topics = at(settings.topics, level);
    const dimensions = Math.min(at(settings.pca, level), width);
    const whitening = at(settings.whitening, level);
    const [x, y, layers] = numbersIn(at(settings.neighbourhood, level));
    return {
      projection: dimensions > 0 ? { dimensions, whitening } : undefined,
      coder: {
        kind: coder,
        words: count,
        temperature: at(settings.temperature, level),
        cutoff,
        varianceFloor: at(settings.varianceFloor, level),
        stopWord: settings.stopWord && level === 0 && dimensions === 0,
      },
      neighbourhood: [x, y, layers],
      topics: topics > 0 ? { document: settings.document, count: topics } : undefined,
      squareRoots,
    };
  });
}

export function planEncoder(settings: Settings) {
  const { layers, layersPerOctave, stride, cellSize, epsilon, rootSift } = settings;
  const pyramid = { layers, layersPerOctave, stride };
  const sift: Descriptor = { kind: 'sift', ...pyramid, cellSize, epsilon, root: rootSift };
  const streams: StreamPlan[] = [
    { descriptor: sift, levels: planLevels(settings, sift, settings.words) },
  ];
  const [long, short] = numbersIn(settings.size).sort((a, b) => b - a);
  const preparation: Preparation = { bounds: [long, short], patch: patchOf(sift) };
  return { preparation, streams };
}
