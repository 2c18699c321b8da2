// OME-TIFF says in XML which channel, depth and time each directory holds.

import { XMLParser } from 'fast-xml-parser';
import { z } from 'zod';
import { type Chain, MAX_PLANES, type PagePlanes } from './directories.js';

const size = z.coerce.number().int().min(1).max(MAX_PLANES);
const index = z.coerce.number().int().min(0).max(MAX_PLANES);

const runSchema = z.object({
  IFD: index.optional(),
  PlaneCount: index.optional(),
  FirstC: index.default(0),
  FirstZ: index.default(0),
  FirstT: index.default(0),
  /** The file that holds these planes. */
  UUID: z.union([z.string(), z.object({ '#text': z.string().optional() })]).optional(),
});

const pixelsSchema = z.object({
  DimensionOrder: z.string().regex(/^XY[CZT]{3}$/),
  SizeC: size,
  SizeZ: size,
  SizeT: size,
  TiffData: z.array(z.preprocess((run) => run || {}, runSchema)).default([]),
});

const omeSchema = z.object({
  OME: z.object({
    UUID: z.string().optional(),
    Image: z.array(z.object({ Pixels: pixelsSchema })),
  }),
});

const xml = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: '',
  removeNSPrefix: true,
  processEntities: false,
  isArray: (name) => name === 'Image' || name === 'TiffData',
});

type Pixels = z.infer<typeof pixelsSchema>;
type Axis = 'C' | 'Z' | 'T';

/** The pages of one series. A data set may be spread over files, and only this one's planes count. */
function seriesPages(pixels: Pixels, { directories, isCut }: Chain, file?: string): PagePlanes[] {
  const runs = pixels.TiffData.filter(({ UUID }) => {
    const holder = typeof UUID === 'object' ? UUID['#text'] : UUID;
    return !holder || !file || holder === file;
  });
  // A plane of RGB holds three channels.
  const samples = directories[runs[0]?.IFD ?? 0]?.samples ?? 1;
  const sizes = { C: Math.ceil(pixels.SizeC / samples), Z: pixels.SizeZ, T: pixels.SizeT };
  const steps = { C: 1, Z: 1, T: 1 };
  let total = 1;
  for (const axis of pixels.DimensionOrder.slice(2) as Iterable<Axis>) {
    steps[axis] = total;
    total *= sizes[axis];
  }

  const pages: PagePlanes[] = [];
  for (const { IFD, PlaneCount, FirstC, FirstZ, FirstT } of runs) {
    const first = FirstC * steps.C + FirstZ * steps.Z + FirstT * steps.T;
    const count = PlaneCount ?? (IFD === undefined ? Math.min(total, MAX_PLANES) : 1);
    for (let plane = 0; plane < Math.min(count, total - first); plane++) {
      const directory = directories[(IFD ?? 0) + plane];
      if (!directory && !isCut) break; // The acquisition was stopped early.
      const along = (axis: Axis) => Math.floor((first + plane) / steps[axis]) % sizes[axis];
      const page = along('T') * sizes.Z + along('Z');
      pages[page] ??= [];
      pages[page][along('C')] = directory;
    }
  }
  return Object.values(pages).map((planes) => Object.values(planes));
}

/** Undefined if the XML places no plane, as when it is kept in a companion file. */
export function omePages(chain: Chain): PagePlanes[] | undefined {
  const ome = omeSchema.safeParse(xml.parse(chain.directories[0].description.replaceAll('\0', '')))
    .data?.OME;
  const pages = ome?.Image.flatMap(({ Pixels }) => seriesPages(Pixels, chain, ome.UUID));
  return pages?.length ? pages : undefined;
}
