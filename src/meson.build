sources = files(
  'base/buffer.cpp',
  'base/errand.cpp',
  'base/parallel.cpp',
  'fit/estimator.cpp',
  'fit/foreign_fit.cpp',
  'fit/imputation.cpp',
  'fit/incremental_pca.cpp',
  'fit/past.cpp',
  'fit/refine.cpp',
  'fit/refiner.cpp',
  'fit/running_fold.cpp',
  'fit/window.cpp',
  'format/adaptive_state.cpp',
  'format/archive.cpp',
  'format/atomic_file.cpp',
  'format/checkpoint.cpp',
  'format/envelope.cpp',
  'format/estimator_state.cpp',
  'format/exact_state.cpp',
  'format/feature_names.cpp',
  'format/model_state.cpp',
  'format/monitor_parts.cpp',
  'format/refinement_state.cpp',
  'format/truncated_state.cpp',
  'gaps/conditional.cpp',
  'gaps/imputer.cpp',
  'gaps/readings.cpp',
  'gaps/scattered_gaps.cpp',
  'linalg/build_info.cpp',
  'linalg/eigenpairs.cpp',
  'linalg/factor.cpp',
  'linalg/matrix.cpp',
  'linalg/orthonormal.cpp',
  'linalg/products.cpp',
  'linalg/singular.cpp',
  'linalg/triangle.cpp',
  'model/make_model.cpp',
  'model/model.cpp',
  'model/model_data.cpp',
  'model/output.cpp',
  'model/projection.cpp',
  'model/row_scores.cpp',
  'model/sparse_tiles.cpp',
  'model/tiles.cpp',
  'monitor/adaptive_monitor.cpp',
  'monitor/freeze_detector.cpp',
  'monitor/index/detector.cpp',
  'monitor/index/noise.cpp',
  'monitor/index/sensors.cpp',
  'monitor/index/training.cpp',
  'monitor/index/wander.cpp',
  'monitor/limits.cpp',
  'monitor/monitor.cpp',
  'monitor/monitor_state.cpp',
  'monitor/statistics.cpp',
  'monitor/tutor.cpp',
  'rows/centred_block.cpp',
  'rows/dense_block.cpp',
  'rows/features.cpp',
  'rows/input.cpp',
  'rows/integer_scatter.cpp',
  'rows/pending_rows.cpp',
  'rows/sparse_block.cpp',
  'rows/sparse_input.cpp',
  'rows/sparse_store.cpp',
  'summary/exact/exact_readout.cpp',
  'summary/exact/exact_solver.cpp',
  'summary/exact/gram_certificate.cpp',
  'summary/exact/rounding_guard.cpp',
  'summary/moments.cpp',
  'summary/options.cpp',
  'summary/plan.cpp',
  'summary/product/product_solver.cpp',
  'summary/summary.cpp',
  'summary/truncated/arrears.cpp',
  'summary/truncated/krylov.cpp',
  'summary/truncated/loss.cpp',
  'summary/truncated/probing.cpp',
  'summary/truncated/ranking.cpp',
  'summary/truncated/scouts.cpp',
  'summary/truncated/sparse_merge.cpp',
  'summary/truncated/stack.cpp',
  'summary/truncated/truncated_readout.cpp',
  'summary/truncated/truncated_solver.cpp',
)
kernel_sources = files(
  'kernels/gaps.cpp',
  'kernels/multiply.cpp',
  'kernels/norms.cpp',
  'kernels/scatter.cpp',
  'kernels/sparse.cpp',
  'kernels/sweep.cpp',
  'kernels/symmetric.cpp',
)

private_args = [
  # A private name for Eigen, so that the linker never mixes our copies of its inline code with a caller's.
  '-DEigen=streampca_eigen',
  # Some BLAS kernels round differently at different alignments.
  '-DEIGEN_MAX_ALIGN_BYTES=64',
  '-DEIGEN_MAX_STATIC_ALIGN_BYTES=16',
  '-DSTREAMPCA_VERSION="@0@"'.format(meson.project_version()),
  # Highway's targets: AVX-512 with and without VNNI, AVX2 and a portable one, but none of unknown length.
  '-DHWY_WANT_AVX3_DL',
  '-DHWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)',
] + cpp.get_supported_arguments('-Wno-pass-failed')  # sanitizers prevent unrolling
if not get_option('threads')
  private_args += '-DSTREAMPCA_NO_THREADS'
endif

# Meson has no LAPACK detection: take the first candidate that really links.
blas = []
have_header = get_option('blas').allowed() and cpp.has_header('lapack.h')
if have_header and not for_python
  foreach name : get_option('blas_name') != '' ? [get_option('blas_name')] : ['openblas', 'flexiblas', 'blas']
    candidate = [dependency(name, required: false)]
    if blas.length() > 0 or not candidate[0].found()
      continue
    endif
    if not cpp.has_function('dtpqrt_', dependencies: candidate)
      candidate += dependency('lapack', required: false)
    endif
    if cpp.has_function('dtpqrt_', dependencies: candidate)
      blas = candidate
    endif
  endforeach
endif
# The Python package borrows SciPy's.
have_blas = blas.length() > 0 or (have_header and for_python)
if have_blas
  backend = files('linalg/backend_lapack.cpp', 'linalg/blas_threads.cpp')
  if for_python or cpp.has_function('openblas_get_corename', dependencies: blas)
    private_args += '-DSTREAMPCA_OPENBLAS'
  endif
elif get_option('blas').enabled() or get_option('blas_name') != ''
  error('No BLAS with LAPACK was found. Install OpenBLAS and lapack.h, or name another with -Dblas_name.')
else
  backend = files('linalg/backend_eigen.cpp')
endif
summary('Decompositions', have_blas ? 'LAPACK' : 'Eigen (slower for many components)')

# A subproject inherits its parent's language standard and build type, which is usually unoptimised and has no unity.
required_options = ['cpp_std=c++23']
if meson.is_subproject()
  required_options += ['optimization=3', 'unity=on']
  private_args += '-DNDEBUG'
endif

private_dependencies = [boost_serialization, highway, zlib, dependency('threads')]
library_settings = {
  'include_directories': public_includes,
  'cpp_args': private_args,
  'gnu_symbol_visibility': 'inlineshidden',
  'override_options': required_options,
  'dependencies': [eigen, json] + private_dependencies,
}
linking = library_settings['dependencies'] + blas
# Highway includes each kernel file once for each target, so these cannot be compiled together.
kernels = static_library(
  'kernels',
  kernel_sources,
  pic: true,
  kwargs: library_settings + {'override_options': required_options + ['unity=off']},
).extract_all_objects(recursive: false)

# The same target in every build, so that a compiler cache serves the Python package from the C++ build.
core = static_library(
  'core',
  sources,
  backend,
  pic: true,
  build_by_default: false,
  kwargs: library_settings + {'override_options': required_options + ['unity_size=22']},
)
objects = [core.extract_all_objects(recursive: false), kernels]

if for_python
  streampca = static_library('streampca', objects: objects, pic: true, dependencies: linking)
else
  streampca = library(
    'streampca',
    objects: objects,
    version: meson.project_version(),
    soversion: '0.2',
    install: true,
    dependencies: linking,
    link_language: 'cpp',
  )
endif

# For the tests and benchmarks that reach below the public headers.
internals_dep = declare_dependency(
  link_with: static_library('internals', objects: objects, build_by_default: false),
  include_directories: [public_includes, '.'],
  compile_args: private_args,
  dependencies: linking,
)
