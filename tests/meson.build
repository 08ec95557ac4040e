doctest = dependency('doctest', required: false, include_type: 'system')
if not doctest.found() and not cpp.has_header('doctest/doctest.h', required: get_option('tests'))
  subdir_done()
endif
# doctest 2.4 uses __COUNTER__ and <ciso646>, of which clang warns.
doctest = [doctest, declare_dependency(compile_args: cpp.get_supported_arguments('-Wno-c2y-extensions', '-Wno-#warnings'))]
if get_option('fuzzers')
  subdir('fuzz')
endif

checks = static_library('checks', 'checks.cpp', dependencies: [support_dep, doctest])
checks_dep = declare_dependency(link_with: checks, dependencies: [support_dep, doctest])

suites = [
  'alarms',
  'checkpoint',
  'digits',
  'durability',
  'formats',
  'gaps',
  'hard_streams',
  'merge',
  'monitor',
  'precision',
  'refine',
  'reported_faults',
  'sparse',
  'streaming',
  'textbook',
  'window',
]
test_sources = []
foreach suite : suites
  test_sources += suite + '_test.cpp'
endforeach
# At -O1, g++ misreads the inner product of Eigen 5.
quiet_eigen = eigen.version().version_compare('>=5') ? cpp.get_supported_arguments('-Wno-maybe-uninitialized') : []
unit_tests = executable(
  'unit_tests',
  test_sources,
  cpp_args: ['-DTESTS_FOLDER="@0@"'.format(meson.current_source_dir())] + quiet_eigen,
  dependencies: [checks_dep] + private_dependencies,
  # The tests' own arithmetic is light, and they compile twice as fast like this.
  override_options: ['optimization=1'],
)

foreach suite : suites
  test(suite, unit_tests, args: '--test-suite=' + suite, env: one_thread, timeout: 600)
endforeach
test('long', unit_tests, args: '--test-suite=long', env: one_thread, timeout: 600, priority: 1, suite: 'slow')

# A program of its own, so that ThreadSanitizer need build no other.
threads_test = executable('threads_test', 'threads_test.cpp', dependencies: checks_dep, override_options: ['optimization=1'])
foreach suite : ['threads', 'fork']
  test(suite, threads_test, args: '--test-suite=' + suite, env: one_thread, timeout: 600)
endforeach
test('kernels', executable('kernels_test', 'kernels_test.cpp', dependencies: [internals_dep, doctest], override_options: ['optimization=1']))

# Tests on outside data are reported as skipped where it is absent.
fs = import('fs')
plant_data = get_option('tennessee_eastman')
foreach suite, folder : {'fashion': '/usr/share/datasets/fashion-mnist', 'tennessee_eastman': plant_data}
  if folder != '' and fs.is_dir(folder)
    test(
      suite,
      unit_tests,
      args: '--test-suite=' + suite,
      env: one_thread + {'STREAMPCA_TENNESSEE_EASTMAN': plant_data},
      timeout: 900,
      priority: 1,
      suite: 'slow',
    )
  else
    test(suite, find_program('sh'), args: ['-c', 'exit 77'])
  endif
endforeach

# It replaces malloc, as the sanitizers do.
if cpp.has_function('mallinfo2') and get_option('b_sanitize') == 'none' and get_option('default_library') == 'shared'
  injected = executable(
    'injected_faults',
    'injected_faults_test.cpp',
    dependencies: [checks_dep, cpp.find_library('dl')],
    export_dynamic: true,
    override_options: ['optimization=1'],
  )
  test('injected_faults', injected, env: one_thread, timeout: 300)
endif

if have_mpi
  mpi_test = executable('mpi_test', 'mpi_test.cpp', dependencies: [support_dep, mpi_dep])
  foreach ranks : ['1', '2', '7']
    test('mpi_' + ranks, mpirun, args: ['-n', ranks, mpi_test], env: local_mpi, timeout: 120, is_parallel: false)
  endforeach
endif
