project(
  'streampca',
  'cpp',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.13',
  # Most of a file's compile time is Eigen's, so files are compiled in groups.
  default_options: ['cpp_std=c++23', 'buildtype=release', 'b_ndebug=if-release', 'warning_level=3', 'unity=on', 'unity_size=8'],
)

cpp = meson.get_compiler('cpp')
foreach name, least : {'gcc': '16', 'clang': '22'}
  if cpp.get_id() == name and cpp.version().version_compare('<' + least)
    error('streampca needs @0@ @1@ or later, and found @2@. Name a newer compiler in CXX.'.format(name, least, cpp.version()))
  endif
endforeach
for_python = get_option('python')
standalone = not meson.is_subproject() and not for_python

public_includes = include_directories('include')
eigen = dependency('eigen3', version: '>=3.4', include_type: 'system')
boost_serialization = dependency('boost', modules: ['serialization'], include_type: 'system')
highway = dependency('libhwy', version: '>=1.0.3', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')
zlib = dependency('zlib')

subdir('src')

streampca_dep = declare_dependency(link_with: streampca, include_directories: public_includes, dependencies: eigen)
meson.override_dependency('streampca', streampca_dep)

if for_python
  subdir('src/python')
  subdir_done()
endif

subdir('packaging')
if standalone or get_option('cli').enabled()
  subdir('src/cli')
endif
if standalone and get_option('tests').allowed()
  one_thread = {'OPENBLAS_NUM_THREADS': '1'}
  subdir('tests/support')
  subdir('examples')
  subdir('tests')
  subdir('benchmarks')
endif
