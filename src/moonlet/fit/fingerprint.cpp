#include "moonlet/fit/fingerprint.hpp"

#include "moonlet/fit/rows/stored_rows.hpp"
#include "moonlet/io/state_file.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {

void fingerprint_problem(const Problem& problem, const Decoder& decoder, const Model* from,
                         StateArchive& archive) {
  const auto show = [&](const auto& items) {
    const std::span bytes = std::as_bytes(std::span(items));
    archive.bytes({const_cast<std::byte*>(bytes.data()), bytes.size()});
  };
  const ConstMatrix& inputs = problem.inputs;
  show(std::span(inputs.data(), static_cast<std::size_t>(inputs.rows()) * inputs.cols()));
  if (problem.stored) show(std::array{problem.stored->fingerprint()});
  show(problem.labels);
  show(problem.values);
  show(problem.weights);
  for (const Fold& fold : problem.folds) show(fold.held_out);

  // Encoding hides names and units.
  for (const ColumnEncoding& column : problem.encoder->columns()) {
    show(column.name);
    const double scaling[] = {column.center, column.scale, column.lowest, column.highest};
    show(scaling);
    for (const std::string& category : column.categories) show(category);
  }
  for (const LookupTable& table : problem.encoder->lookups()) {
    show(table.keys);
    show(table.vectors);
  }
  for (const ColumnSchema& target : decoder.targets) show(target.name);
  for (const std::string& label : decoder.classes) show(label);
  show(decoder.scales);
  show(decoder.offsets);
  if (from) show(from->to_bytes());
}

void check_same_problem(Ranks& ranks, const Serialize& show) {
  const std::vector<std::string> prints = ranks.all_gather(fingerprint(show));
  for (int rank = 1; rank < ranks.size(); ++rank) {
    if (prints[rank] == prints[0]) continue;
    throw Error("rank " + std::to_string(rank) +
                " has other data than rank 0. Give every machine the same files.");
  }
}

}  // namespace moonlet
