python = import('python').find_installation(pure: false)

python.extension_module(
  '_core',
  'estimator.cpp',
  'interpreter.cpp',
  'model.cpp',
  'module.cpp',
  'monitors.cpp',
  'options.cpp',
  'refinement.cpp',
  'rows.cpp',
  dependencies: [streampca_dep, dependency('pybind11', version: '>=2.12', include_type: 'system')],
  install: true,
  subdir: 'streampca',
)

python.install_sources(
  'streampca/__init__.py',
  'streampca/_core.pyi',
  'streampca/_estimator.py',
  'streampca/_input.py',
  'streampca/_metadata.py',
  'streampca/_monitor.py',
  'streampca/_names.py',
  'streampca/_pickles.py',
  'streampca/_refining.py',
  'streampca/_signals.py',
  'streampca/dask.py',
  'streampca/plots.py',
  'streampca/py.typed',
  subdir: 'streampca',
)
