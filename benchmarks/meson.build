executable('bench', 'bench.cpp', dependencies: streampca_dep, build_by_default: false)
executable('heuristics', 'heuristics.cpp', dependencies: internals_dep, build_by_default: false)
if have_mpi
  executable('bench_mpi', 'bench_mpi.cpp', dependencies: [streampca_dep, mpi_dep], build_by_default: false)
endif
