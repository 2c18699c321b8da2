// How a mask's file is named after its image's.

const SUFFIXES = ['mask', 'label', 'gt'];

const SUFFIX = new RegExp(`[_-](${SUFFIXES.join('|')})s?(?=\\.\\w+$)`, 'i');

export const withoutMaskSuffix = (file: string) => file.replace(SUFFIX, '');

/** For messages. */
export const MASK_NAMING = `A mask has its image's name, alone or followed by one of ${SUFFIXES.map((suffix) => `_${suffix}`).join(', ')}`;
