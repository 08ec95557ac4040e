# Their own arithmetic is light, and they compile faster like this.
light = ['optimization=1']
test('example_ingestion', executable('ingestion', 'ingestion.cpp', dependencies: streampca_dep, override_options: light))
test('example_refining', executable('refining', 'refining.cpp', dependencies: streampca_dep, override_options: light))
test('example_sensors', executable('sensors', 'sensors.cpp', dependencies: streampca_dep, override_options: light))
test('example_background', executable('background', 'background.cpp', dependencies: streampca_dep, override_options: light))
serving = executable('serving', 'serving.cpp', dependencies: [streampca_dep, dependency('threads')], override_options: light)
test('example_serving', serving)
resumable = executable('resumable', 'resumable.cpp', dependencies: streampca_dep, override_options: light)
test('example_resumable', find_program('../tests/resumable_example.sh'), args: resumable, env: one_thread, timeout: 120)
executable('demo', 'demo.cpp', dependencies: support_dep)

mpi = dependency('mpi', language: 'cpp', required: get_option('mpi'), include_type: 'system')
boost_mpi = dependency('boost', modules: ['mpi', 'serialization'], required: get_option('mpi'), include_type: 'system')
mpirun = find_program('mpirun', required: get_option('mpi'))
have_mpi = mpi.found() and boost_mpi.found() and mpirun.found()
if have_mpi
  mpi_dep = declare_dependency(compile_args: '-DOMPI_SKIP_MPICXX', dependencies: [mpi, boost_mpi])
  # Shared memory and loopback only, with more ranks than cores, and as root in a container.
  local_mpi = one_thread + {
    'OMPI_MCA_pml': 'ob1',
    'OMPI_MCA_btl': 'self,vader',
    'OMPI_MCA_btl_vader_single_copy_mechanism': 'none',
    'OMPI_MCA_oob_tcp_if_include': 'lo',
    'OMPI_MCA_rmaps_base_oversubscribe': '1',
    'OMPI_ALLOW_RUN_AS_ROOT': '1',
    'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  }
  mpi_job = executable('mpi_job', 'mpi_job.cpp', dependencies: [streampca_dep, mpi_dep])
  test('example_mpi', find_program('../tests/mpi_example.sh'), args: [mpirun.full_path(), mpi_job], env: local_mpi, timeout: 120)
endif
