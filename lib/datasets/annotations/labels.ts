// The reserved labels.

export const VOID = 'void';
export const BACKGROUND = 'background';

/** The class of a mask that has only one, and no palette to name it. */
export const OBJECT = 'object';

/** In any letter case. */
export const isVoid = (label: string) => label.toLowerCase() === VOID;
export const isBackground = (label: string) => label.toLowerCase() === BACKGROUND;

/** Whether a label is not a class. */
export const isReserved = (label: string) => isVoid(label) || isBackground(label);
