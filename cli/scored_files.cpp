#include "cli/scored_files.hpp"

namespace moonlet::cli {

std::vector<Argument> ScoredFiles::arguments(Argument own) {
  const auto take_rows = [this](const std::string& value) {
    options.importance_rows = value == "0" ? 0 : parse_sizes(value).front();
  };
  return with_read_options({model_argument(model_path),
                            data_argument(data),
                            labels_option(data),
                            {"--weight", "COL", "A column that says how much each row counts",
                             [this](const std::string& column) { options.weight = column; }},
                            {"--importance", "ROWS",
                             "Rows to sample for the columns' importance; 0 for none", take_rows},
                            std::move(own),
                            threads_option(options.threads)},
                           data.options);
}

Notes ScoredFiles::read(const Model& model, const std::function<void(const Table&)>& take) {
  data.options.threads = options.threads;
  const std::vector<ColumnSchema> inputs = model.encoder().schema();
  std::vector<ColumnSchema> others = model.decoder().targets;
  if (options.weight && std::ranges::count(inputs, *options.weight, &ColumnSchema::name) == 0) {
    others.push_back(ColumnSchema::of_number(*options.weight));
  }
  return for_each_chunk(data, column_request(inputs, others), take);
}

}  // namespace moonlet::cli
