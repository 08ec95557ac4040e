#include "formats/foreign_formats.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "failure.hpp"
#include "text.hpp"

namespace streampca::cli {
namespace {

using namespace std::string_view_literals;

[[noreturn]] void refuse_format(const ByteSource& source, std::string_view format, std::string_view reading) {
  // A JSON string is a Python one too.
  const std::string path =
      nlohmann::json(source.name()).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  throw Failure(
      Exit::bad_input,
      "{}: this is {}, which the command does not read. In Python: streampca.IncrementalPCA(10).fit({})",
      source.name(), format, fmt::format(fmt::runtime(reading), path));
}

/// The length of a JSON header, in eight bytes, and then that header. A pipe's first line is never kept
/// waiting.
bool is_safetensors(ByteSource& source, bool is_pipe) {
  constexpr std::size_t size = 10;
  const auto may_be = [&] {
    return !is_pipe || source.window().substr(0, size).find_first_of("\r\n") == absent;
  };
  while (source.window().size() < size && may_be() && source.extend()) {
  }
  return may_be() && source.window().size() >= size && source.window().substr(4, 6) == "\0\0\0\0{\""sv;
}

}  // namespace

void refuse_foreign_format(ByteSource& source, bool is_pipe) {
  constexpr std::string_view workbook = "pandas.read_excel({}).select_dtypes(\"number\")";
  if (source.starts_with("PAR1\x15")) {
    refuse_format(source, "a Parquet file", "pyarrow.parquet.ParquetFile({})");
  }
  if (source.starts_with("ARROW1\0\0"sv)) {
    refuse_format(source, "an Arrow (Feather) file", "pyarrow.dataset.dataset({}, format=\"arrow\")");
  }
  if (source.starts_with("\xff\xff\xff\xff")) {
    refuse_format(source, "an Arrow stream", "pyarrow.ipc.open_stream({})");
  }
  if (source.starts_with("\xd0\xcf\x11\xe0")) {
    refuse_format(source, "a workbook", workbook);
  }
  if (source.starts_with("PK\3\4")) {
    source.require(512);
    const std::string_view head = source.window().substr(0, 512);  // it names the first member
    if (head.contains(".npy")) {
      refuse_format(source, "a NumPy .npz archive", "numpy.load({})[NAME]");
    }
    if (head.contains("data.pkl")) {
      refuse_format(source, "a PyTorch file", "torch.load({})");
    }
    const bool is_workbook = std::ranges::any_of(std::array{".xml"sv, "_rels"sv, "mimetype"sv, "xl/"sv},
                                                 [&](std::string_view part) { return head.contains(part); });
    is_workbook ? refuse_format(source, "a workbook", workbook)
                : refuse_format(source, "a zip archive", "pandas.read_csv({}).select_dtypes(\"number\")");
  }
  if (is_safetensors(source, is_pipe)) {
    refuse_format(source, "a safetensors file", "safetensors.safe_open({}, \"numpy\").get_slice(NAME)");
  }
}

bool is_hdf5(ByteSource& source) { return source.starts_with("\x89HDF\r\n\x1a\n"); }

}  // namespace streampca::cli
