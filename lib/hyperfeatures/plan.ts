// From the flat settings that users give to what each stage of each level is to be.

import { invalid } from '../errors.js';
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
        stopWord:
          settings.stopWord && level === 0 && dimensions === 0 && descriptor.kind === 'sift',
      },
      neighbourhood: [x, y, layers],
      topics: topics > 0 ? { document: settings.document, count: topics } : undefined,
      squareRoots,
    };
  });
}

/** What comes before the levels: the working image, and its descriptors. */
export function planFront(settings: Settings): {
  preparation: Preparation;
  descriptor: Descriptor;
} {
  const { layers, layersPerOctave, stride, cellSize, patchSize, epsilon, rootSift } = settings;
  const patches = { layers, layersPerOctave, stride, epsilon, root: rootSift };
  const descriptor: Descriptor =
    settings.descriptor === 'phog'
      ? { kind: 'phog', ...patches, patchSize }
      : { kind: 'sift', ...patches, cellSize };
  const [long, short] = numbersIn(settings.size).sort((a, b) => b - a);
  const patch = patchOf(descriptor);
  if (short < patch) throw invalid('size', `at least a patch, ${patch}x${patch}`, settings.size);
  return { preparation: { bounds: [long, short], patch }, descriptor };
}

export function planEncoder(settings: Settings) {
  const { preparation, descriptor } = planFront(settings);
  const streams: StreamPlan[] = [
    { descriptor, levels: planLevels(settings, descriptor, settings.words) },
  ];
  return { preparation, streams };
}
