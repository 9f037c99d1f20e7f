#include "moonlet/table/sources/open_source.hpp"

#include "moonlet/base/error.hpp"

namespace moonlet {
namespace {

/// The formats whose files hold their own targets. CSV has no signature, so it comes last.
constexpr std::unique_ptr<TableSource> (*kTableFormats[])(const DataFiles&) = {
    open_csv,
};

}  // namespace

std::unique_ptr<TableSource> open_source(const DataFiles& files) {
  if (files.paths.empty()) throw Error("there is no file to read");
  std::unique_ptr<TableSource> source = open_array(files);
  if (source) return source;
  for (const auto open : kTableFormats) {
    if (!source) source = open(files);
  }
  if (files.labels.empty()) return source;
  // A file that cannot be read is the likelier fault.
  source->read({}, [](const Examples&, std::size_t) {});
  throw Error(option("labels") + " is for .npy and IDX inputs. Name a table's target with " +
              option("target") + ".");
}

}  // namespace moonlet
