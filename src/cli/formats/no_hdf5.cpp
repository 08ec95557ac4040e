#include "failure.hpp"
#include "formats/reader.hpp"

namespace streampca::cli {

std::unique_ptr<Reader> open_hdf5(ByteSource& source, const std::string& /*path*/,
                                  const InputSettings& /*settings*/, const Expectation& /*expected*/) {
  throw Failure(Exit::bad_input,
                "{}: this is HDF5, and the command was built without libhdf5. In Python: "
                "streampca.IncrementalPCA(10).fit(h5py.File(PATH)[NAME])",
                source.name());
}

}  // namespace streampca::cli
