// The commands and their help. Each one's work is in its own file, which loads when it runs.

import { type Command, InvalidArgumentError, Option } from 'commander';
import { PRESETS } from '../model/presets.js';
import { TASK_NAMES } from '../model/tasks.js';
import { addSettings, numeric } from './flags.js';

/** Takes the exit status of a command's work. */
export type Finish = (status: number) => void;

const INPUT =
  'an image, a folder (sub-folder names are labels), a glob, a list, a tar, or - for paths on stdin';

export const examples = (...lines: string[]) =>
  `\nExamples:\n${lines.map((line) => `  hyperfeatures ${line}`).join('\n')}`;

const withModel = (command: Command) =>
  command.argument('<input...>', INPUT).requiredOption('-m, --model <model>', 'the model file');

const withAnnotations = (command: Command) =>
  command
    .option(
      '--annotations <path>',
      "boxes, outlines or masks: a CSV, COCO's JSON, YOLO's data.yaml, or a folder of masks or of VOC, YOLO or LabelMe files",
    )
    .option('--palette <file>', "a CSV that names the masks' colours: label,r,g,b or label,index")
    .option('--instances', 'each value of a mask is one object; --no-instances makes it a class')
    .addOption(new Option('--no-instances').hideHelp());

const withResume = (command: Command, what: string) =>
  command
    .option('--resume', `go on from the checkpoint of ${what} that was stopped`)
    .addOption(new Option('--restart', 'discard that checkpoint').conflicts('resume'));

function point(text: string) {
  const [x, y, ...more] = text.split(',').map(numeric);
  if (typeof x === 'number' && typeof y === 'number' && more.length === 0) return { x, y };
  throw new InvalidArgumentError('A point is like 120,80.');
}

const threshold = () =>
  new Option(
    '--threshold <score>',
    "the least score of a detection (default: the model's)",
  ).argParser(numeric);

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

/** The flags that `encode` and `predict` share. */
const withBatchFlags = (command: Command) =>
  withResume(command, 'a run')
    .option(
      '--only-new <earlier>',
      'leave out the images of an earlier output; repeatable',
      collect,
    )
    .option('--only-skipped <earlier>', 'retry the images that an earlier output skipped', collect)
    .option('--max-errors <n>', 'stop when more images fail (default: 100, or 1% if more)', numeric)
    .option('--redis <url>', 'let the workers on this Redis do the work');

function train(program: Command, finish: Finish): void {
  const command = program
    .command('train')
    .description('learn a model from images')
    .argument('<input...>', INPUT)
    .requiredOption('-o, --output <model>', 'the model file to write')
    .option('--task <name>', `what the model is for: ${TASK_NAMES.join(', ')} (default: encode)`)
    .option('--preset <name>', `starting settings: ${Object.keys(PRESETS).join(', ')}`)
    .option(
      '--folds <n>',
      'also cross-validate, by image or by group, and print the figures',
      numeric,
    )
    .option('--json', 'print those figures as one JSON object')
    .option(
      '--scores <file>',
      "with --folds: write each image's held-out probabilities, in any format that encode writes",
    )
    .option(
      '--report <file>',
      'with --folds: write an HTML page of the figures and the likeliest wrong labels',
    )
    .option(
      '--encoder <model>',
      "keep this model's features, and learn only the classifier; an input may then be an output of encode",
    )
    .option('--multi-label', 'an image may have several labels, like cat;dog, or none')
    .option('--classes <list>', 'the labels to learn (default: all)', (text) =>
      text.split(',').map((label) => label.trim()),
    );
  withResume(withAnnotations(command), 'an --online run')
    .addHelpText(
      'after',
      examples(
        'train photos/ -o model.safetensors',
        'train list.csv -o bag.safetensors --coder vq --words 1000',
        'train photos/ -o classifier.safetensors --task classify',
        'train features.npy labels.csv -o classifier.safetensors --encoder model.safetensors',
        'train boxes.csv -o regions.safetensors --task regions',
        'train masks.csv -o cells.safetensors --task segment',
        'train good/ -o parts.safetensors --task anomaly',
      ),
    )
    .action(async (inputs, flags) => finish(await (await import('./train.js')).run(inputs, flags)));
  addSettings(command);
}

function encode(program: Command, finish: Finish): void {
  const command = withModel(program.command('encode'))
    .description('write a feature vector for each image')
    .requiredOption(
      '-o, --output <file>',
      'OUT.npy, .parquet, .csv, .libsvm or .jsonl, or - for stdout',
    );
  withBatchFlags(command)
    .addHelpText(
      'after',
      examples(
        'encode photos/ -m model.safetensors -o features.npy',
        'encode photos/ -m model.safetensors -o features.npy --resume',
        'encode photos/ -m model.safetensors -o today.npy --only-new features.npy',
      ),
    )
    .action(async (inputs, flags) =>
      finish(await (await import('./encode.js')).run(inputs, flags)),
    );
}

function predict(program: Command, finish: Finish): void {
  const command = withModel(program.command('predict'))
    .description("give each image's label or verdict, or its detections and score maps")
    .option(
      '-o, --output <file>',
      'a file of any format that encode writes, OUT.json for COCO results, or - for JSON Lines on stdout',
      '-',
    )
    .addOption(threshold())
    .option('--no-maps', 'give only the detections, without the score maps')
    .option(
      '--overlays <folder>',
      'draw each prediction over its image, with any ground truth, as a PNG',
    )
    .option(
      '--masks <folder>',
      "write each image's mask, as an indexed PNG in which 0 is the background",
    )
    .option('--parts', "for a cloud model: give the parts of each class's likeliest patch")
    .option('--parts-at <x,y>', 'give those of the patch at a point', point);
  withBatchFlags(withAnnotations(command))
    .addHelpText(
      'after',
      examples(
        'predict photo.jpg -m classifier.safetensors',
        'predict photos/ -m classifier.safetensors -o labels.csv',
        'predict photos/ -m classifier.safetensors -o labels.csv --resume',
        'predict photos/ -m regions.safetensors -o maps.jsonl --overlays overlays/',
        'predict instances.json -m regions.safetensors -o found.json',
        'predict line/ -m parts.safetensors -o verdicts.csv --masks masks/',
      ),
    )
    .action(async (inputs, flags) =>
      finish(await (await import('./predict.js')).run(inputs, flags)),
    );
}

function evaluate(program: Command, finish: Finish): void {
  withAnnotations(withModel(program.command('evaluate')))
    .description('measure a model on labelled images')
    .addOption(threshold())
    .option('--json', 'print one JSON object, with rates as fractions')
    .option('--report <file>', 'write an HTML page of curves and mistakes')
    .addHelpText('after', examples('evaluate test/ -m classifier.safetensors --report report.html'))
    .action(async (inputs, flags) =>
      finish(await (await import('./evaluate.js')).run(inputs, flags)),
    );
}

function duplicates(program: Command, finish: Finish): void {
  program
    .command('duplicates')
    .description('print the groups of images that are copies of one another, best copy first')
    .argument('<input...>', INPUT)
    .option('-m, --model <model>', 'also compare the images whose vectors are nearly equal')
    .option('--report <file>', "write an HTML page of each group's images side by side")
    .option(
      '--cache <folder>',
      "where fingerprints are kept for the next run (default: in the user's cache); --no-cache keeps none",
    )
    .addOption(new Option('--no-cache').hideHelp())
    .addHelpText('after', examples('duplicates photos/ --report copies.html'))
    .action(async (inputs, flags) =>
      finish(await (await import('./duplicates.js')).run(inputs, flags)),
    );
}

function similar(program: Command, finish: Finish): void {
  program
    .command('similar')
    .description('print the stored images that are nearest to each query')
    .argument('<query...>', INPUT)
    .requiredOption('--in <features>', 'an output of encode')
    .requiredOption('-m, --model <model>', 'the model that made it')
    .option('--top <n>', 'how many images to give for each query (default: 10)', numeric)
    .addHelpText('after', examples('similar query.jpg --in features.npy -m model.safetensors'))
    .action(async (queries, flags) =>
      finish(await (await import('./similar.js')).run(queries, flags)),
    );
}

function inspect(program: Command, finish: Finish): void {
  program
    .command('inspect')
    .description("show a model's levels and settings")
    .argument('<model>', 'the model file')
    .argument('[input...]', 'for --report: images in which to find each word')
    .option('--json', 'print one JSON object')
    .option('--report <file>', 'write an HTML page that draws the words')
    .addHelpText(
      'after',
      examples(
        'inspect model.safetensors --json',
        'inspect model.safetensors photos/ --report words.html',
      ),
    )
    .action(async (file, inputs, flags) =>
      finish(await (await import('./inspect.js')).run(file, inputs, flags)),
    );
}

function worker(program: Command, finish: Finish): void {
  program
    .command('worker')
    .description('compute shards for `encode --redis` and `predict --redis`, until stopped')
    .addOption(
      new Option('--redis <url>', "the cluster's Redis")
        .env('HYPERFEATURES_REDIS')
        .makeOptionMandatory(),
    )
    .addHelpText('after', examples('worker --redis redis://queue.internal:6379'))
    .action(async (flags) => finish(await (await import('./worker.js')).run(flags)));
}

export const COMMANDS = [train, encode, predict, evaluate, duplicates, similar, inspect, worker];
