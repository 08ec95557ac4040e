support = static_library(
  'support',
  'data.cpp',
  'oracle.cpp',
  cpp_args: ['-DSTREAMPCA_SOURCE_FOLDER="@0@"'.format(meson.project_source_root())] + (have_blas ? ['-DORACLE_HAS_LAPACK'] : []),
  dependencies: [streampca_dep, zlib] + blas,
)
support_dep = declare_dependency(link_with: support, include_directories: '.', dependencies: streampca_dep)
