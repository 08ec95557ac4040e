// The library's LAPACK is SciPy's. So a wheel carries none, and the process has no further pool of threads.

#include <dlfcn.h>

#include <map>
#include <string>

#include "binding.hpp"

namespace {

/// Filled on import, and never destroyed, as another thread may be computing at the exit.
std::map<std::string, void*, std::less<>>& borrowed() {
  static auto* routines = new std::map<std::string, void*, std::less<>>;
  return *routines;
}

/// Does nothing, and returns 0, if SciPy has no such routine.
template <class Result = void, class... Arguments>
Result call(std::string_view name, Arguments... arguments) {
  const auto found = borrowed().find(name);
  return found == borrowed().end() ? Result()
                                   : reinterpret_cast<Result (*)(Arguments...)>(found->second)(arguments...);
}

}  // namespace

void streampca::python::borrow_lapack() {
  const py::module_ lapack = py::module_::import("scipy.linalg.cython_lapack");
  const py::dict routines = lapack.attr("__pyx_capi__");
  if (std::string_view(routines["dsterf"].cast<py::capsule>().name()).find("(int *") ==
      std::string_view::npos) {
    throw py::import_error("streampca needs a SciPy whose LAPACK has 32-bit integers");
  }
  for (const auto& [name, routine] : routines) {
    borrowed()[name.cast<std::string>()] = routine.cast<py::capsule>().get_pointer();
  }
  // SciPy's own wheels rename OpenBLAS's functions.
  void* library = dlopen(lapack.attr("__file__").cast<std::string>().c_str(), RTLD_LAZY | RTLD_NOLOAD);
  for (const std::string name :
       {"openblas_get_corename", "openblas_get_num_threads", "openblas_set_num_threads"}) {
    for (const char* prefix : {"", "scipy_"}) {
      if (void* routine = library != nullptr ? dlsym(library, (prefix + name).c_str()) : nullptr) {
        borrowed()[name] = routine;
      }
    }
  }
}

// The lengths of strings, which Fortran takes last, are left out: SciPy adds its own.
extern "C" {
using P = void*;
void dgeqrf_(P a, P b, P c, P d, P e, P f, P g, P h) { call("dgeqrf", a, b, c, d, e, f, g, h); }
void dgesdd_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, P m, P n) {
  call("dgesdd", a, b, c, d, e, f, g, h, i, j, k, l, m, n);
}
void dgesvd_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, P m, P n) {
  call("dgesvd", a, b, c, d, e, f, g, h, i, j, k, l, m, n);
}
void dorgqr_(P a, P b, P c, P d, P e, P f, P g, P h, P i) { call("dorgqr", a, b, c, d, e, f, g, h, i); }
void dormtr_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, P m) {
  call("dormtr", a, b, c, d, e, f, g, h, i, j, k, l, m);
}
void dpotrf_(P a, P b, P c, P d, P e) { call("dpotrf", a, b, c, d, e); }
void dstein_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, P m) {
  call("dstein", a, b, c, d, e, f, g, h, i, j, k, l, m);
}
void dsterf_(P a, P b, P c, P d) { call("dsterf", a, b, c, d); }
void dsyev_(P a, P b, P c, P d, P e, P f, P g, P h, P i) { call("dsyev", a, b, c, d, e, f, g, h, i); }
void dsyevd_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k) {
  call("dsyevd", a, b, c, d, e, f, g, h, i, j, k);
}
void dsytrd_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j) {
  call("dsytrd", a, b, c, d, e, f, g, h, i, j);
}
void dtpqrt_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l) {
  call("dtpqrt", a, b, c, d, e, f, g, h, i, j, k, l);
}
void dtrtri_(P a, P b, P c, P d, P e, P f) { call("dtrtri", a, b, c, d, e, f); }

char* openblas_get_corename() { return call<char*>("openblas_get_corename"); }
int openblas_get_num_threads() { return call<int>("openblas_get_num_threads"); }
void openblas_set_num_threads(int count) { call("openblas_set_num_threads", count); }
}
