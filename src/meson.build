sources = files(
  'fit/estimator.cpp',
  'fit/incremental_pca.cpp',
  'fit/plan.cpp',
  'format/archive.cpp',
  'format/atomic_file.cpp',
  'format/checkpoint.cpp',
  'format/envelope.cpp',
  'format/feature_names.cpp',
  'gaps/gap_filler.cpp',
  'gaps/imputer.cpp',
  'linalg/decompositions.cpp',
  'linalg/lanczos.cpp',
  'linalg/matrix.cpp',
  'linalg/products.cpp',
  'linalg/scatter.cpp',
  'model/model.cpp',
  'model/model_data.cpp',
  'model/projection.cpp',
  'model/tiles.cpp',
  'monitor/adaptive_monitor.cpp',
  'monitor/freeze_detector.cpp',
  'monitor/limits.cpp',
  'monitor/monitor.cpp',
  'monitor/statistics.cpp',
  'rows/block.cpp',
  'rows/input.cpp',
  'summary/exact/exact_solver.cpp',
  'summary/exact/gram_certificate.cpp',
  'summary/moments.cpp',
  'summary/summary.cpp',
  'summary/truncated/newcomers.cpp',
  'summary/truncated/stack_merge.cpp',
  'summary/truncated/truncated_readout.cpp',
  'summary/truncated/truncated_solver.cpp',
)

private_args = [
  # A private name for Eigen, so that the linker never mixes our copies of its inline code with a caller's.
  '-DEigen=streampca_eigen',
  # Some BLAS kernels round differently at different alignments.
  '-DEIGEN_MAX_ALIGN_BYTES=64',
  '-DEIGEN_MAX_STATIC_ALIGN_BYTES=16',
  '-DSTREAMPCA_VERSION="@0@"'.format(meson.project_version()),
  '-fopenmp-simd',
] + cpp.get_supported_arguments('-Wno-pass-failed')  # sanitizers prevent vectorising

# Meson has no BLAS detection: take the first candidate that really links.
blas = []
if get_option('blas').allowed()
  foreach name : get_option('blas_name') != '' ? [get_option('blas_name')] : ['openblas', 'flexiblas', 'blas']
    candidate = [dependency(name, required: false)]
    if blas.length() > 0 or not candidate[0].found()
      continue
    endif
    if not cpp.has_function('dtpqrt_', dependencies: candidate)
      candidate += dependency('lapack', required: false)
    endif
    if cpp.has_function('dgemm_', dependencies: candidate) and cpp.has_function('dtpqrt_', dependencies: candidate)
      blas = candidate
    endif
  endforeach
endif
have_blas = blas.length() > 0
if have_blas
  backend = files('linalg/backend_blas.cpp', 'linalg/backend_lapack.cpp')
  if cpp.has_function('openblas_get_corename', dependencies: blas)
    private_args += '-DSTREAMPCA_OPENBLAS'
  endif
elif get_option('blas').enabled() or get_option('blas_name') != ''
  error('No BLAS with LAPACK was found. Install OpenBLAS, or name another with -Dblas_name.')
else
  backend = files('linalg/backend_eigen.cpp')
endif
summary('Arithmetic', have_blas ? 'BLAS and LAPACK' : 'Eigen only (several times slower)')

# A subproject inherits its parent's language standard and build type, which is usually unoptimised.
required_options = ['cpp_std=c++20']
if meson.is_subproject()
  required_options += ['optimization=3']
  private_args += '-DNDEBUG'
endif

private_dependencies = [boost_serialization, zlib, dependency('threads')]
library_settings = {
  'include_directories': public_includes,
  'cpp_args': private_args,
  'gnu_symbol_visibility': 'inlineshidden',
  'override_options': required_options,
  'dependencies': [eigen, json] + private_dependencies + blas,
}
if for_python
  streampca = static_library('streampca', sources, backend, pic: true, kwargs: library_settings)
else
  streampca = library(
    'streampca',
    sources,
    backend,
    version: meson.project_version(),
    soversion: '0.1',
    install: true,
    kwargs: library_settings,
  )
endif
