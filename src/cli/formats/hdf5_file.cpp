#include "formats/hdf5_file.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "failure.hpp"

namespace streampca::cli {
namespace {

hid_t memory_type(const ArrayFormat& format) {
  if (format.kind == 'f') {
    return format.element_size == 8 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
  }
  const bool is_signed = format.kind == 'i';
  switch (format.element_size) {
    case 1:
      return is_signed ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8;
    case 2:
      return is_signed ? H5T_NATIVE_INT16 : H5T_NATIVE_UINT16;
    case 4:
      return is_signed ? H5T_NATIVE_INT32 : H5T_NATIVE_UINT32;
    default:
      return is_signed ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
  }
}

}  // namespace

template <class Result>
Result Hdf5Object::checked(Result result) const {
  if (result >= 0) {
    return result;
  }
  std::string reason;
  const auto note = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) -> herr_t {
    auto& found = *static_cast<std::string*>(text);
    // A missing filter is the cause, whatever then failed in the search for it.
    const bool is_cause = found.empty() || std::string_view(error->desc).starts_with("required filter");
    found = is_cause ? error->desc : found;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note, &reason);
  throw Failure(Exit::bad_input, "{}: HDF5 cannot read it: {}", file_, reason);
}

Hdf5Object::Handle Hdf5Object::owned(hid_t id) const {
  return {new hid_t(checked(id)), [](const hid_t* held) {
            H5Idec_ref(*held);
            delete held;
          }};
}

Hdf5Object Hdf5Object::open_file(const std::string& path) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Hdf5Object file(path, nullptr);
  file.handle_ = file.owned(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  return file;
}

std::optional<Hdf5Object> Hdf5Object::find(const std::string& name) const {
  const hid_t id = H5Oopen(*handle_, name.c_str(), H5P_DEFAULT);
  return id < 0 ? std::nullopt : std::optional(Hdf5Object(file_, owned(id)));
}

Hdf5Object Hdf5Object::at(const std::string& name) const {
  return {file_, owned(H5Oopen(*handle_, name.c_str(), H5P_DEFAULT))};
}

bool Hdf5Object::is_group() const { return H5Iget_type(*handle_) != H5I_DATASET; }

Names Hdf5Object::matrices() const {
  Names paths;
  const auto note = [](hid_t /*group*/, const char* name, const H5L_info_t* link, void* list) -> herr_t {
    if (link->type == H5L_TYPE_HARD) {
      static_cast<Names*>(list)->emplace_back(name);
    }
    return 0;
  };
  checked(H5Lvisit(*handle_, H5_INDEX_NAME, H5_ITER_INC, note, &paths));
  std::erase_if(paths, [&](const std::string& path) {
    const Hdf5Object object = at(path);
    return object.is_group() ? object.sparse_format().empty() : object.shape().size() < 2 || !object.format();
  });
  return paths;
}

template <class Read>
Names Hdf5Object::read_strings(hid_t type, hid_t space, Read read) const {
  constexpr std::size_t most_bytes = std::size_t{1} << 30U;
  const auto count = static_cast<std::size_t>(checked(H5Sget_simple_extent_npoints(space)));
  const std::size_t size = H5Tget_size(type);
  if (H5Tget_class(type) != H5T_STRING || size == 0 || count > most_bytes / size) {
    return {};
  }
  Names texts;
  if (checked(H5Tis_variable_str(type)) > 0) {
    std::vector<char*> pointers(count);
    checked(read(static_cast<void*>(pointers.data())));
    for (char* text : pointers) {
      texts.emplace_back(text != nullptr ? text : "");
      H5free_memory(text);
    }
    return texts;
  }
  std::string bytes(count * size, '\0');
  checked(read(bytes.data()));
  for (std::size_t i = 0; i < count; ++i) {
    texts.emplace_back(&bytes[i * size], strnlen(&bytes[i * size], size));
  }
  return texts;
}

std::string Hdf5Object::text(const char* attribute) const {
  if (checked(H5Aexists(*handle_, attribute)) == 0) {
    return {};
  }
  const Handle found = owned(H5Aopen(*handle_, attribute, H5P_DEFAULT));
  const Handle type = owned(H5Aget_type(*found));
  const Names texts = read_strings(*type, *owned(H5Aget_space(*found)),
                                   [&](void* out) { return H5Aread(*found, *type, out); });
  return texts.empty() ? "" : texts[0];
}

std::vector<std::int64_t> Hdf5Object::integers(const char* attribute) const {
  if (checked(H5Aexists(*handle_, attribute)) == 0) {
    return {};
  }
  const Handle found = owned(H5Aopen(*handle_, attribute, H5P_DEFAULT));
  std::vector<std::int64_t> values(
      static_cast<std::size_t>(checked(H5Sget_simple_extent_npoints(*owned(H5Aget_space(*found))))));
  checked(H5Aread(*found, H5T_NATIVE_INT64, values.data()));
  return values;
}

std::string Hdf5Object::sparse_format() const {
  const std::string encoding = text("encoding-type");
  return encoding == "csr_matrix" || encoding == "csc_matrix" ? encoding.substr(0, 3) : "";
}

std::vector<hsize_t> Hdf5Object::shape() const {
  const Handle space = owned(H5Dget_space(*handle_));
  std::vector<hsize_t> sizes(static_cast<std::size_t>(checked(H5Sget_simple_extent_ndims(*space))));
  checked(H5Sget_simple_extent_dims(*space, sizes.data(), nullptr));
  return sizes;
}

std::optional<ArrayFormat> Hdf5Object::format() const {
  const Handle type = owned(H5Dget_type(*handle_));
  const H5T_class_t kind = H5Tget_class(*type);
  const bool is_boolean = kind == H5T_ENUM && H5Tget_nmembers(*type) == 2;  // as h5py writes them
  const std::vector<hsize_t> sizes = shape();
  if ((kind != H5T_FLOAT && kind != H5T_INTEGER && !is_boolean) || sizes.empty()) {
    return std::nullopt;
  }
  const std::size_t size = std::min<std::size_t>(std::bit_ceil(H5Tget_size(*type)), 8);
  ArrayFormat format{.rows = static_cast<std::int64_t>(sizes[0]), .columns = 1};
  format.kind = kind == H5T_FLOAT ? 'f' : (is_boolean || H5Tget_sign(*type) != H5T_SGN_NONE ? 'i' : 'u');
  format.element_size = kind == H5T_FLOAT ? std::max<std::size_t>(size, 4) : size;
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    format.columns =
        std::min<hsize_t>(format.columns * std::min<hsize_t>(sizes[i], max_columns + 1), max_columns + 1);
  }
  return format;
}

std::int64_t Hdf5Object::chunk_rows() const {
  const Handle creation = owned(H5Dget_create_plist(*handle_));
  hsize_t rows = 1;
  if (H5Pget_layout(*creation) == H5D_CHUNKED) {
    checked(H5Pget_chunk(*creation, 1, &rows));
  }
  return static_cast<std::int64_t>(rows);
}

void Hdf5Object::read(std::int64_t first, std::int64_t count, const ArrayFormat& as, void* out) const {
  std::vector<hsize_t> sizes = shape();
  std::vector<hsize_t> start(sizes.size());
  if (sizes.empty() || first < 0 || count < 0 ||
      static_cast<hsize_t>(first) + static_cast<hsize_t>(count) > sizes[0]) {
    throw Failure(Exit::bad_input, "{}: the parts of its sparse matrix do not fit together", file_);
  }
  if (count == 0) {
    return;
  }
  start[0] = static_cast<hsize_t>(first);
  sizes[0] = static_cast<hsize_t>(count);
  const Handle space = owned(H5Dget_space(*handle_));
  checked(H5Sselect_hyperslab(*space, H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr));
  const Handle room = owned(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
  checked(H5Dread(*handle_, memory_type(as), *room, *space, H5P_DEFAULT, out));
}

Names Hdf5Object::strings() const {
  const Handle type = owned(H5Dget_type(*handle_));
  return read_strings(*type, *owned(H5Dget_space(*handle_)), [&](void* out) {
    return H5Dread(*handle_, *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out);
  });
}

}  // namespace streampca::cli
