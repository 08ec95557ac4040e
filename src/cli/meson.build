wanted = get_option('cli')
cli_dependencies = [
  dependency('CLI11', required: wanted, include_type: 'system'),
  dependency('fmt', required: wanted, include_type: 'system'),
  dependency('nlohmann_json', required: wanted, include_type: 'system'),
  dependency('libxxhash', version: '>=0.8', required: wanted, include_type: 'system'),
]
have_cli = cpp.has_header('fast_float/fast_float.h', required: wanted)
foreach found : cli_dependencies
  have_cli = have_cli and found.found()
endforeach
summary('Command line', have_cli, bool_yn: true)
if not have_cli
  subdir_done()
endif
dispatches = cpp.has_function(
  'XXH3_64bits_update_dispatch',
  prefix: '#include <xxh_x86dispatch.h>',
  dependencies: cli_dependencies,
)
cli_dependencies += [streampca_dep, zlib]

readers = static_library(
  'readers',
  'input/binary_reader.cpp',
  'input/byte_source.cpp',
  'input/cells.cpp',
  'input/columns.cpp',
  'input/dialect.cpp',
  'input/npy_header.cpp',
  'input/reader.cpp',
  'input/table_layout.cpp',
  'input/text_reader.cpp',
  'signals.cpp',
  'text.cpp',
  cpp_args: dispatches ? ['-DSTREAMPCA_XXHASH_DISPATCH'] : [],
  dependencies: cli_dependencies,
  override_options: required_options,
)
readers_dep = declare_dependency(link_with: readers, include_directories: '.', dependencies: cli_dependencies)

# The library is found relative to the command, so an installed tree runs from any prefix.
up_to_prefix = []
foreach folder : get_option('bindir').split('/')
  up_to_prefix += '..'
endforeach
origin = host_machine.system() == 'darwin' ? '@loader_path' : '$ORIGIN'

cli = executable(
  'streampca',
  'apply.cpp',
  'fit.cpp',
  'info.cpp',
  'main.cpp',
  'merge.cpp',
  'output.cpp',
  'progress.cpp',
  'state.cpp',
  dependencies: readers_dep,
  override_options: required_options,
  install: true,
  install_rpath: origin / '/'.join(up_to_prefix) / get_option('libdir'),
)
