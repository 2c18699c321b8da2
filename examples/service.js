// An HTTP service: an image in, and its features, its label, its verdict or its detections out.
//
//   node examples/service.js model.safetensors
//   curl --data-binary @photo.jpg http://127.0.0.1:3000/encode
//   curl --data-binary @photo.jpg http://127.0.0.1:3000/predict
//
// HOST, PORT, THREADS and MAX_QUEUE in the environment change the defaults.

import Fastify from 'fastify';
import { HyperfeaturesError, loadModel } from 'hyperfeatures';

const { HOST = '127.0.0.1', PORT = '3000', THREADS, MAX_QUEUE = '128' } = process.env;
const MAX_UPLOAD_BYTES = 20 * 2 ** 20;

/** @type {Partial<Record<import('hyperfeatures').ErrorCode, number>>} */
const STATUSES = {
  IMAGE_CORRUPT: 400,
  WRONG_TASK: 404,
  IMAGE_TOO_LARGE: 413,
  IMAGE_UNSUPPORTED: 415,
  IMAGE_TOO_SMALL: 422,
  IMAGE_MISMATCH: 422,
  INVALID_DATA: 422,
  ABORTED: 499,
  OVERLOADED: 503,
};

const [file] = process.argv.slice(2);
if (!file) {
  console.error('Usage: node examples/service.js MODEL');
  process.exit(2);
}

const model = await loadModel(file, {
  threads: THREADS ? Number(THREADS) : undefined,
  maxQueue: Number(MAX_QUEUE),
  maxPixels: 50_000_000,
});

const server = Fastify({ bodyLimit: MAX_UPLOAD_BYTES, logger: { level: 'warn' } });

// Every body must arrive as bytes: the model would take a string for the path of a file.
server.removeAllContentTypeParsers();
server.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));

/**
 * The arguments of a call: the upload, and a signal that gives up if the client does.
 *
 * @param {import('fastify').FastifyRequest} request
 * @param {import('fastify').FastifyReply} reply
 */
function callFor({ body }, { raw }) {
  const controller = new AbortController();
  raw.once('close', () => raw.writableEnded || controller.abort());
  const image = Buffer.isBuffer(body) ? body : Buffer.of();
  return /** @type {const} */ ([image, { signal: controller.signal }]);
}

server.post('/encode', async (request, reply) => {
  const vector = await model.encode(...callFor(request, reply));
  return { model: model.hash, encoder: model.encoderHash, features: Array.from(vector) };
});

server.post('/predict', async (request, reply) => {
  const prediction = await model.predict(...callFor(request, reply));
  const { label, labels, isFamiliar, probabilities, score, isAnomalous, detections } = prediction;
  return {
    model: model.hash,
    label,
    labels,
    isFamiliar,
    probabilities,
    score,
    isAnomalous,
    detections,
  };
});

server.setErrorHandler((error, _, reply) => {
  if (!(error instanceof HyperfeaturesError)) throw error;
  if (error.code === 'OVERLOADED') reply.header('retry-after', 1);
  reply.code(STATUSES[error.code] ?? 500).send({ code: error.code, message: error.message });
});

// Requests under way are answered, and their connections must not then keep the process alive.
let isClosing = false;
server.addHook('onSend', async (_, reply) => {
  if (isClosing) reply.header('connection', 'close');
});
server.addHook('onClose', () => model.close());
for (const name of ['SIGINT', 'SIGTERM']) {
  process.once(name, () => {
    isClosing = true;
    server.close();
  });
}

console.log(await server.listen({ host: HOST, port: Number(PORT) }));
