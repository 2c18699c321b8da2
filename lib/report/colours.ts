/** Okabe and Ito's colours, which the colour-blind can tell apart, and then others far from those. */
const COLOURS = [
  ...['#d55e00', '#0072b2', '#009e73', '#f0e442', '#cc79a7', '#56b4e9', '#e69f00'],
  ...['#7b2fd6', '#e6003c', '#8ee000', '#7a4a1e', '#00f0d0', '#ff2bd6', '#1a237e', '#6b7a00'],
];

/** The colour of a class, by its index. */
export const colourOf = (index: number) => COLOURS[index % COLOURS.length];

export const rgbOf = (colour: string) => [...Buffer.from(colour.slice(1), 'hex')];
