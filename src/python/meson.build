python = import('python').find_installation(pure: false)

python.extension_module(
  '_core',
  'arrays.cpp',
  'estimator.cpp',
  'module.cpp',
  'monitors.cpp',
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
  'streampca/_options.py',
  'streampca/dask.py',
  'streampca/plots.py',
  'streampca/py.typed',
  subdir: 'streampca',
)
