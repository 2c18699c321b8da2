// Who may import whom. `npm run lint` checks it, and docs/contributing.md explains it.

/** A folder of lib/ imports only from itself and from those before it. */
const LAYERS = [
  'base',
  'backend',
  'runtime',
  'images',
  'formats',
  'datasets',
  'learn',
  'features',
  'scoring',
  'tasks',
  'model',
  'kernels',
  'batch',
  'cluster',
  'report',
  'search',
  'cli',
];

const within = (folders) => `^lib/(${folders.join('|')})/`;
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

/** The one exception: a model loads the code of a report, with import(), when it is asked for one. */
const isLazilyLoadedBy = (layer, later) => layer === 'model' && later === 'report';

module.exports = {
  forbidden: [
    forbid('no-circle', {}, { circular: true }),
    ...LAYERS.flatMap((layer, index) =>
      LAYERS.slice(index + 1).map((later) =>
        forbid(
          `${layer}-before-${later}`,
          { path: within([layer]) },
          { path: within([later]), ...(isLazilyLoadedBy(layer, later) && { dynamic: false }) },
        ),
      ),
    ),
    forbid('every-folder-is-a-layer', {}, { path: '^lib/[^/]+/', pathNot: within(LAYERS) }),
    forbid(
      'learn-sees-only-matrices',
      { path: within(['learn']) },
      { path: within(['images', 'formats', 'datasets']) },
    ),
    forbid(
      'no-task-imports-another',
      { path: '^lib/tasks/([^/]+)/' },
      { path: '^lib/tasks/([^/]+/|table)', pathNot: '^lib/tasks/($1|shared)/' },
    ),
    forbid(
      'tasks-are-reached-through-their-table',
      { path: '^lib/[^/]+/', pathNot: within(['tasks']) },
      { path: '^lib/tasks/[^/]+/' },
    ),
  ],
  options: {
    includeOnly: '^lib/',
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
