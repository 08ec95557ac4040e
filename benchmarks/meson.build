executable('bench', 'bench.cpp', dependencies: streampca_dep)
if have_mpi
  executable('bench_mpi', 'bench_mpi.cpp', dependencies: [streampca_dep, mpi_dep])
endif
