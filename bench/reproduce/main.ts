// `npm run reproduce`: runs experiments on the public data sets, and prints their tables.

import path from 'node:path';
import { Command } from 'commander';
import { findAnomalies } from './anomalies.ts';
import { measureBoxes } from './boxes.ts';
import { timeClassifiers } from './classifiers.ts';
import { compareWithArc1, measurePaperSetting, reproduceCloud } from './cloud.ts';
import { compareCloudWords } from './cloud-words.ts';
import { findDuplicates, timeDuplicates } from './duplicates.ts';
import { familiarityByPreset, familiarityBySet } from './familiarity.ts';
import { compareColourWeights, inspectTiles } from './inspection.ts';
import { compareAccurateLevels, compareLevels, compareOnline } from './levels.ts';
import { figure5, figure6, figure7, figure8, figure9, figure10, figure12 } from './paper.ts';
import { ablation, accuratePreset, defaultPreset, otherPresets } from './presets.ts';
import {
  accurateByValidation,
  defaultByValidation,
  defaultWithInvariance,
  timeInvariance,
} from './rotation.ts';
import { turnTasks } from './rotation-tasks.ts';
import { segmentByPeer, segmentImages, segmentWithoutContext } from './segments.ts';
import { compareBitDepths, compareChannels } from './sensors.ts';
import type { Experiment } from './shared.ts';

const PAPERS = {
  figure5,
  figure6,
  figure7,
  figure8,
  figure9,
  figure10,
  figure12,
  'cloud-figure4': reproduceCloud,
};

const EXPERIMENTS: Record<string, Experiment> = {
  ...PAPERS,
  default: defaultPreset,
  'other-presets': otherPresets,
  levels: compareLevels,
  'accurate-levels': compareAccurateLevels,
  online: compareOnline,
  accurate: accuratePreset,
  ablation,
  auto: defaultByValidation,
  rotation: defaultWithInvariance,
  'accurate-auto': accurateByValidation,
  'rotation-tasks': turnTasks,
  'rotation-time': timeInvariance,
  cloud: compareWithArc1,
  'cloud-cost': measurePaperSetting,
  'cloud-words': compareCloudWords,
  anomalies: findAnomalies,
  segment: segmentImages,
  'segment-context': segmentWithoutContext,
  'segment-peer': segmentByPeer,
  inspection: inspectTiles,
  'inspection-colour': compareColourWeights,
  boxes: measureBoxes,
  classifiers: timeClassifiers,
  familiarity: familiarityBySet,
  'familiarity-presets': familiarityByPreset,
  duplicates: findDuplicates,
  'duplicates-time': timeDuplicates,
  channels: compareChannels,
  'bit-depths': compareBitDepths,
};

const known = `The experiments are: ${Object.keys(EXPERIMENTS).join(', ')}`;
const command: Command = new Command('npm run reproduce --')
  .argument('[names...]', "the experiments to run (default: the two papers' figures)")
  .option('--data <folder>', 'the data sets; see docs/accuracy.md', process.env.HYPERFEATURES_DATA)
  .option('--seeds <list>', 'the seeds to average over', '0')
  .addHelpText('after', `\n${known}`)
  .parse();

const { data, seeds } = command.opts<{ data?: string; seeds: string }>();
const names = command.args.length > 0 ? command.args : Object.keys(PAPERS);
if (!names.every((name) => Object.hasOwn(EXPERIMENTS, name))) command.error(known, { exitCode: 2 });
if (!data)
  command.error('Give --data, or set HYPERFEATURES_DATA. docs/accuracy.md says what it holds.', {
    exitCode: 2,
  });

const options = {
  data: path.resolve(process.env.INIT_CWD ?? '', data),
  seeds: seeds.split(',').map(Number),
};
for (const name of names) console.log(`## ${name}\n\n${await EXPERIMENTS[name](options)}\n`);
