// Turns the user's flat settings into a plan for each stage of each level.

import { invalid } from '../base/errors.js';
import { range } from '../base/matrix.js';
import { contrastOf, type Intensity } from '../images/intensity.js';
import { NATIVE_BOUNDS, type Preparation } from '../images/working.js';
import type { CoderPlan } from '../learn/coder.js';
import {
  checkReadsPictures,
  type Descriptor,
  footprintOf,
  kindOf,
  lengthOf,
} from './descriptors/descriptor.js';
import type { Encoder, Level } from './levels.js';
import type { EncoderSettings, ImageSettings } from './settings.js';
import type { DocumentKind } from './stages/topics.js';

export interface LevelPlan extends Omit<Level, 'projection' | 'coder' | 'topics'> {
  /** Zero dimensions keep the features as they are. */
  pca: { dimensions: number; whitening: number };
  coder: CoderPlan;
  topics?: { document: DocumentKind; count: number };
}

interface StreamPlan {
  descriptor: Descriptor;
  levels: LevelPlan[];
}

/** The paper's working size. */
const USUAL_BOUNDS = [320, 240] as const;

const numbersIn = (text: string) => text.split('x').map(Number);

/** A setting's value for one level: the list's last value serves every level above it. */
const at = <T>(values: T[], level: number) => values[Math.min(level, values.length - 1)];

function planLevel(settings: EncoderSettings, words: number, level: number): LevelPlan {
  const { coder, cutoff, squareRoots } = settings;
  const base = kindOf({ kind: settings.descriptor });
  const kind = at(settings.outputs, level);
  if (kind === 'fisher' && coder !== 'gmm')
    throw invalid('coder', 'gmm, for Fisher vectors', coder);
  // Only a histogram, or the next level, reads topics.
  const isRead = kind === 'histogram' || level < settings.words.length - 1;
  const topics = isRead ? at(settings.topics, level) : 0;
  const dimensions = at(settings.pca, level);
  const coordinates = at(settings.coordinates, level);
  const [x, y, layers] = numbersIn(at(settings.neighbourhood, level));
  const cuts = at(settings.spatialPyramid, level).split('+').map(numbersIn);
  if (settings.invariance === 'rotation') {
    const { neighbourhood, spatialPyramid } = settings;
    if (x !== y)
      throw invalid('neighbourhood', 'square, unless `invariance` is none', neighbourhood);
    if (cuts.flat().some((cells) => cells > 1))
      throw invalid('spatialPyramid', '1x1, unless `invariance` is none', spatialPyramid);
  }
  return {
    pca: { dimensions, whitening: at(settings.whitening, level) },
    coordinates,
    coder: {
      kind: coder,
      words,
      temperature: at(settings.temperature, level),
      cutoff,
      varianceFloor: at(settings.varianceFloor, level),
      stopWord: settings.stopWord && level === 0 && base.hasStopWord === true,
    },
    ignoresBlanks: settings.ignoreBlanks !== 'none' && base.needs !== 'maps',
    neighbourhood: [x, y, layers],
    topics: topics > 0 ? { document: settings.document, count: topics } : undefined,
    output: {
      kind,
      cuts: cuts.map(([columns, rows]) => [columns, rows] as const),
      weight: at(settings.outputWeights, level),
    },
    squareRoots,
  };
}

export function boundsOf(size: string): Preparation['bounds'] {
  if (size === 'auto') return USUAL_BOUNDS;
  if (size === 'native') return NATIVE_BOUNDS;
  const [long, short] = numbersIn(size).sort((a, b) => b - a);
  return [long, short];
}

/**
 * The descriptor's fields that depend on the calibration. A multichannel one reads every channel.
 */
const fittedTo = ({ epsilon }: ImageSettings, intensity?: Intensity) => ({
  epsilon: epsilon * contrastOf(intensity),
  channels: intensity?.channels && [...intensity.channels.keys()],
});

/** What comes before the levels: the working image, and its base descriptor. */
export interface Input {
  preparation: Preparation;
  descriptor: Descriptor;
}

/** What a sample of the training images shows. */
export interface ImageStatistics {
  /** Absent for ordinary 8-bit pictures. */
  intensity?: Intensity;
  /** The median of the working images' sides, each taken as the square root of its area. */
  side: number;
}

/** Images with a shorter side are small: at the usual stride, they have under 200 patches. */
const SMALL_SIDE = 120;

/** Without `statistics`, it plans for ordinary pictures of the usual size. */
export function planInput(settings: ImageSettings, statistics?: ImageStatistics): Input {
  const { intensity, side = SMALL_SIDE } = statistics ?? {};
  const { descriptor: kind, layers, layersPerOctave, stride } = settings;
  const { plan, needs } = kindOf({ kind });
  const { epsilon, channels } = fittedTo(settings, intensity);
  const isInvariant = settings.invariance === 'rotation' || undefined;
  if (isInvariant) checkReadsPictures(kind, 'unless `invariance` is none');
  const fields = plan?.({ ...settings, epsilon, isInvariant, isSmall: side < SMALL_SIDE });
  const sampling = { layers, layersPerOctave, stride, channels, isInvariant };
  const descriptor = { kind, ...sampling, ...fields } as Descriptor;
  const bounds = boundsOf(settings.size);
  const patch = footprintOf(descriptor);
  if (bounds[1] < patch)
    throw invalid('size', `at least a patch, ${patch}x${patch}`, settings.size);

  return { preparation: { bounds, patch, needs, trims: settings.trim, intensity }, descriptor };
}

/** For 'auto', these usual weights were chosen on training sets of photographs. */
export const colourWeightOf = ({ colourWeight, outputs }: EncoderSettings) =>
  colourWeight === 'auto' ? (outputs[0] === 'histogram' ? 0.5 : 0.4) : colourWeight;

/** Patches no wider than this are fine: they are for images in which single pixels count. */
const FINE_PATCH = 8;

/** Colour changes slowly, so its patches are on every octave only, and overlap by half. */
function planColour(settings: EncoderSettings, input: Input): StreamPlan {
  const { layers, layersPerOctave } = settings;
  const { patch, intensity } = input.preparation;
  const { isInvariant } = input.descriptor;
  const weight = colourWeightOf(settings);
  const descriptor: Descriptor = {
    kind: 'colour',
    layers: Math.ceil(layers / layersPerOctave),
    layersPerOctave: 1,
    stride: 1,
    // A patch's cells are half as wide as the base descriptor's patch, or a quarter if that is fine.
    reduction: patch / (patch > FINE_PATCH ? 2 : 4),
    isInvariant,
    ...fittedTo(settings, intensity),
  };
  const levels = settings.colour.filter(Boolean).map((words, level) => {
    const plan = planLevel({ ...settings, topics: [0], stopWord: false }, words, level);
    // The invariant descriptor's moments have no common unit, so they are whitened.
    const first = isInvariant
      ? { dimensions: lengthOf(descriptor), whitening: 1 }
      : { dimensions: 0, whitening: 0 };
    const pca = level === 0 ? first : plan.pca;
    return {
      ...plan,
      pca,
      ignoresBlanks: settings.ignoreBlanks === 'all',
      output: { ...plan.output, weight },
    };
  });
  return { descriptor, levels };
}

/** Neighbouring channels of a spectrum are much alike, so a few components hold nearly all of it. */
const SPECTRAL_COMPONENTS = 24;

/**
 * Each channel gets the streams that it would have as a grey image, so that other channels cannot
 * mask it. One more stream, on the local means of all the channels, captures their correlations.
 */
function forEachChannel(streams: StreamPlan[], count: number): StreamPlan[] {
  const separate = range(count).flatMap((channel) =>
    streams.map(({ descriptor, levels }) => ({
      descriptor: { ...descriptor, channels: [channel] },
      levels,
    })),
  );
  const joint = streams.slice(1).map(({ descriptor, levels: [first, ...rest] }) => ({
    descriptor,
    levels: [{ ...first, pca: { ...first.pca, dimensions: SPECTRAL_COMPONENTS } }, ...rest],
  }));
  return [...separate, ...joint];
}

export function planEncoder(settings: EncoderSettings, input: Input) {
  const { preparation, descriptor } = input;
  const levels = settings.words.map((words, level) => planLevel(settings, words, level));
  const streams: StreamPlan[] = [{ descriptor, levels }];
  if (preparation.needs === 'maps') return { preparation, streams };
  const colour = planColour(settings, input);
  if (colour.levels.length > 0) streams.push(colour);
  const channels = preparation.intensity?.channels?.length;
  return {
    preparation: streams.length > 1 ? { ...preparation, needs: 'colour' as const } : preparation,
    streams: channels ? forEachChannel(streams, channels) : streams,
    mirror: descriptor.isInvariant ? undefined : settings.mirror || undefined,
  };
}

/** Refuses conflicting settings, before any image is read. */
export function checkSettings(settings: EncoderSettings): void {
  planEncoder(settings, planInput(settings));
}

/** What an encoder has for the settings that may have been 'auto'. */
export function settledBy({ streams }: Encoder): Partial<EncoderSettings> {
  const [{ descriptor }] = streams;
  const colour = streams.find((stream) => stream.descriptor.kind === 'colour');
  return {
    invariance: descriptor.isInvariant ? 'rotation' : 'none',
    ...(descriptor.isInvariant && { mirror: 0 }),
    stride: descriptor.stride,
    ...('cellSize' in descriptor && { cellSize: descriptor.cellSize }),
    ...(colour && { colourWeight: colour.levels[0].output.weight }),
  };
}
