wanted = get_option('cli')
cli_dependencies = [
  dependency('CLI11', required: wanted, include_type: 'system'),
  dependency('fmt', required: wanted, include_type: 'system'),
  dependency('nlohmann_json', version: '>=3.11', required: wanted, include_type: 'system'),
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
if get_option('hdf5').allowed()
  add_languages('c', native: false, required: get_option('hdf5'))  # Meson's search for HDF5 needs it
endif
hdf5 = dependency('hdf5', method: 'pkg-config', version: '>=1.10', required: get_option('hdf5'), include_type: 'system')
summary('HDF5', hdf5.found(), bool_yn: true)
cli_dependencies += [streampca_dep, hdf5, zlib, dependency('threads')]

readers = static_library(
  'readers',
  'formats/binary_reader.cpp',
  'formats/byte_source.cpp',
  'formats/columns.cpp',
  'formats/foreign_formats.cpp',
  'formats/guesses.cpp',
  'formats/gzip.cpp',
  'formats/input_file.cpp',
  'formats/layout.cpp',
  'formats/libsvm_reader.cpp',
  'formats/lines.cpp',
  'formats/market_entries.cpp',
  'formats/market_reader.cpp',
  'formats/npy_header.cpp',
  'formats/numbers.cpp',
  'formats/parse_ahead.cpp',
  'formats/reader.cpp',
  'formats/records.cpp',
  'formats/row_parser.cpp',
  'formats/sample.cpp',
  'formats/sparse_reader.cpp',
  'formats/table_writer.cpp',
  'formats/text_reader.cpp',
  'destination.cpp',
  'signals.cpp',
  'text.cpp',
  hdf5.found() ? ['formats/hdf5_file.cpp', 'formats/hdf5_reader.cpp'] : 'formats/no_hdf5.cpp',
  cpp_args: dispatches ? ['-DSTREAMPCA_XXHASH_DISPATCH'] : [],
  dependencies: cli_dependencies,
  override_options: required_options + ['unity_size=14'],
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
  'commands/adaptive_job.cpp',
  'commands/alarm_table.cpp',
  'commands/export.cpp',
  'commands/fit.cpp',
  'commands/further_passes.cpp',
  'commands/info.cpp',
  'commands/inverse.cpp',
  'commands/merge.cpp',
  'commands/monitor.cpp',
  'commands/row_stage.cpp',
  'commands/saved_job.cpp',
  'commands/transform.cpp',
  'flags.cpp',
  'main.cpp',
  'progress.cpp',
  'state_lock.cpp',
  'state_notes.cpp',
  dependencies: readers_dep,
  # The loops over rows are all in the readers and the library.
  override_options: required_options + (get_option('optimization') == '3' ? ['optimization=1'] : []),
  install: true,
  install_rpath: origin / '/'.join(up_to_prefix) / get_option('libdir'),
)
