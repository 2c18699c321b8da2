import { clamp } from '../base/matrix.js';

/** Okabe and Ito's colours, which the colour-blind can tell apart, and then others far from those. */
const COLOURS = [
  ...['#d55e00', '#0072b2', '#009e73', '#f0e442', '#cc79a7', '#56b4e9', '#e69f00'],
  ...['#7b2fd6', '#e6003c', '#8ee000', '#7a4a1e', '#00f0d0', '#ff2bd6', '#1a237e', '#6b7a00'],
];

/** Hues that are this share of a turn apart never repeat, and stay as far apart as any can. */
const GOLDEN_TURN = (3 - Math.sqrt(5)) / 2;

/** A saturated colour, at one of three brightnesses. */
function spreadColour(index: number): string {
  const peak = [255, 190, 125][index % 3];
  const channels = [0, 1, 2].map((channel) => {
    const angle = 2 * Math.PI * (index * GOLDEN_TURN - channel / 3);
    return Math.round(peak * clamp(0.5 + Math.cos(angle), 0, 1));
  });
  return `#${Buffer.from(channels).toString('hex')}`;
}

/** The colour of a class, by its index. */
export const colourOf = (index: number) => COLOURS[index] ?? spreadColour(Math.abs(index));

export const rgbOf = (colour: string) => [...Buffer.from(colour.slice(1), 'hex')];

/** The luma of the red, green and blue that start at `at`. */
export const greyOf = (rgb: ArrayLike<number>, at = 0) =>
  0.299 * rgb[at] + 0.587 * rgb[at + 1] + 0.114 * rgb[at + 2];

/** Black or white, whichever can be read on a colour. */
export const inkOn = (colour: string) => (greyOf(rgbOf(colour)) > 140 ? '#000' : '#fff');
