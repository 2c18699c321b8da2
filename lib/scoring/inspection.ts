// The figures of pass-or-fail inspection, in which an image is either good or defective.

import { rank, rankingFigures } from './metrics.js';

/** The label of a normal image, and that of a rejected image or a detection. */
export const [GOOD, ANOMALY] = ['good', 'anomaly'];

/** Rates are fractions. A figure is null if the test set lacks the images that it needs. */
export interface RejectionFigures {
  goodImages: number;
  defectiveImages: number;
  /** The share of the good images that are rejected. */
  falseRejectRate: number | null;
  /** The share of the defective images that pass. */
  escapeRate: number | null;
}

export interface InspectionFigures extends RejectionFigures {
  /** The chance that a defective image scores above a good one. */
  imageAuroc: number | null;
  /** The same for the pixels of all the images, but for defective ones without a mask or boxes. */
  pixelAuroc: number | null;
  /** For each label of the test set. A kind of defect has its AUROC against the good images. */
  byLabel: { label: string; images: number; rejected: number; imageAuroc?: number | null }[];
}

export interface Verdict {
  label: string;
  isDefective: boolean;
  score: number;
  isRejected: boolean;
}

function imageAurocOf(verdicts: Verdict[]): number | null {
  const ranking = rank(
    Float32Array.from(verdicts, ({ score }) => score),
    (image) => verdicts[image].isDefective,
  );
  const figures = rankingFigures(ranking, new Float32Array(verdicts.length).fill(1));
  return figures ? 1 - figures.missRate : null;
}

/** A float's leading bits order it among those of its sign. These tell apart 1 part in 2,048. */
const DROPPED_BITS = 12;

/** How many good and defective pixels have each score. Its size does not grow with the pixels. */
export type PixelCounts = Map<number, [good: number, defective: number]>;

/** Counts a line of scores, none of them negative. `isDefective` is undefined for a pixel that is left out. */
export function countPixels(
  counts: PixelCounts,
  scores: Float32Array,
  isDefective: (at: number) => boolean | undefined,
): void {
  const bits = new Int32Array(scores.buffer, scores.byteOffset, scores.length);
  for (let at = 0; at < bits.length; at++) {
    const truth = isDefective(at);
    if (truth !== undefined)
      counts.getOrInsertComputed(bits[at] >> DROPPED_BITS, noPixels)[Number(truth)]++;
  }
}

const noPixels = (): [number, number] => [0, 0];

export function addPixelCounts(total: PixelCounts, counts: PixelCounts): void {
  for (const [score, [good, defective]] of counts) {
    const own = total.getOrInsertComputed(score, noPixels);
    own[0] += good;
    own[1] += defective;
  }
}

function pixelAurocOf(counts: PixelCounts): number | null {
  let [goodBelow, defects, wins] = [0, 0, 0];
  for (const [, [good, defective]] of [...counts].sort(([a], [b]) => a - b)) {
    wins += defective * (goodBelow + good / 2);
    goodBelow += good;
    defects += defective;
  }
  return goodBelow > 0 && defects > 0 ? wins / (goodBelow * defects) : null;
}

type Decision = Pick<Verdict, 'isDefective' | 'isRejected'>;

const goodAndDefective = <Item extends Decision>(images: Item[]) =>
  [false, true].map((kind) => images.filter(({ isDefective }) => isDefective === kind));

const rejected = (images: Decision[]) => images.filter(({ isRejected }) => isRejected).length;

export function rejectionFigures(images: Decision[]): RejectionFigures {
  const [good, defective] = goodAndDefective(images);
  return {
    goodImages: good.length,
    defectiveImages: defective.length,
    falseRejectRate: good.length > 0 ? rejected(good) / good.length : null,
    escapeRate: defective.length > 0 ? 1 - rejected(defective) / defective.length : null,
  };
}

export function inspectionFigures(verdicts: Verdict[], pixels: PixelCounts): InspectionFigures {
  const [good, defective] = goodAndDefective(verdicts);
  return {
    imageAuroc: imageAurocOf(verdicts),
    pixelAuroc: pixelAurocOf(pixels),
    ...rejectionFigures(verdicts),
    byLabel: Array.from(
      Map.groupBy([...good, ...defective], ({ label }) => label),
      ([label, own]) => ({
        label,
        images: own.length,
        rejected: rejected(own),
        ...(own[0].isDefective && { imageAuroc: imageAurocOf([...good, ...own]) }),
      }),
    ),
  };
}
