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
  'scipy_lapack.cpp',
  'snapshot.cpp',
  'window.cpp',
  dependencies: [streampca_dep, dependency('pybind11', version: '>=3.1', include_type: 'system'), cpp.find_library('dl', required: false)],
  # The system's C++ library, or one that another module has loaded, may be older than the compiler's.
  link_args: cpp.get_supported_link_arguments('-static-libstdc++', '-Wl,--exclude-libs,ALL'),
  install: true,
  subdir: 'streampca',
)

python.install_sources(
  'streampca/__init__.py',
  'streampca/_arrow.py',
  'streampca/_core.pyi',
  'streampca/_estimator.py',
  'streampca/_files.py',
  'streampca/_input.py',
  'streampca/_metadata.py',
  'streampca/_monitor.py',
  'streampca/_names.py',
  'streampca/_pickles.py',
  'streampca/_projection.py',
  'streampca/_refining.py',
  'streampca/_signals.py',
  'streampca/_sklearn.py',
  'streampca/_sources.py',
  'streampca/_window.py',
  'streampca/dask.py',
  'streampca/plots.py',
  'streampca/py.typed',
  subdir: 'streampca',
)
