#include <set>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/table/csv/csv_writer.hpp"

namespace moonlet::cli {
namespace {

void refuse_other_format(const std::string& path) {
  for (const char* ending : {".parquet", ".arrow", ".feather", ".xlsx", ".xls", ".json", ".jsonl",
                             ".ndjson", ".npy", ".gz", ".zip", ".zst"}) {
    if (!fold_text(path).ends_with(ending)) continue;
    throw UsageError("predict writes CSV, but the name " + in_quotes(path) +
                     " says otherwise. End it in .csv.");
  }
}

/// Whether `head` is text whose first line has a field for each of `names`.
bool has_columns(std::string_view head, const std::vector<std::string>& names) {
  const std::string_view line = head.substr(0, head.find_first_of("\r\n"));
  std::set<std::string_view> fields;
  for (std::size_t start = 0, end = 0; start < line.size(); start = end + 1) {
    end = std::min(line.find_first_of(",;|\t\"", start), line.size());
    fields.insert(line.substr(start, end - start));
  }
  return std::ranges::all_of(names, [&](const std::string& name) { return fields.contains(name); });
}

class Predict final : public Command {
 public:
  const char* name() const override { return "predict"; }
  const char* purpose() const override { return "Write a prediction for each row, as CSV"; }

  std::vector<Argument> arguments() override {
    const auto take_coverage = [this](const std::string& value) {
      coverage_ = parse_plain_number(value).value_or(0);
      if (*coverage_ <= 0 || *coverage_ >= 1) {
        throw Error("--interval: expected a number between 0 and 1, such as 0.9");
      }
    };
    return with_read_options(
        {model_argument(model_path_),
         data_argument(data_),
         text_option("-o,--output", "FILE", "Where to write (default: standard output)", output_),
         flag("--proba", "Add each class's probability", proba_),
         {"--interval", "SHARE", "Add bounds that hold this share of true values", take_coverage},
         {"--keep", "COL", "Copy a column, such as an id, to the output",
          [this](const std::string& column) { keep_.push_back(column); }, /*repeats=*/true},
         threads_option(data_.options.threads)},
        data_.options);
  }

  void run() override {
    refuse_other_format(output_);
    const Model model = Model::load(model_path_);
    const Decoder& decoder = model.decoder();
    if (proba_ && !decoder.gives_probabilities()) {
      throw Error("--proba is for classifiers. For regression, try --interval 0.9.");
    }
    for (int j = 0; coverage_ && j < decoder.width(); ++j) {
      error_sizes_.push_back(decoder.error_size_for(j, *coverage_));
    }
    std::vector<std::string> inputs = data_.paths;
    inputs.push_back(model_path_);
    OutputFile file(output_, predictions_kind(model), inputs);
    CsvWriter writer(file.is_terminal());
    write_header(decoder, writer);

    const int threads = data_.options.threads;
    UnusualRows unusual;
    const auto predict_chunk = [&](const Table& chunk) {
      const auto write_block = [&](std::size_t first, const Predictions& block) {
        writer.rows(block.rows, threads, [&](CsvWriter& out, std::size_t row) {
          for (const Column& kept : std::span(chunk.columns).last(keep_.size())) {
            out.cell(kept, first + row);
          }
          write_prediction(decoder, block.row(row), out);
        });
        file.write(writer.take());
      };
      model.predict_blocks(chunk, write_block, &unusual, threads);
    };
    const auto notes =
        for_each_chunk(data_, column_request(model.encoder().schema(), {}, keep_), predict_chunk);
    file.write(writer.take());
    file.commit();
    print_notes(notes);
    print_notes(unusual.notes());
  }

 private:
  /// Any plain text may be earlier predictions, except a table with the model's inputs: that is
  /// data.
  FileKind predictions_kind(const Model& model) const {
    std::vector<std::string> inputs;
    for (const ColumnSchema& column : model.encoder().schema()) {
      if (std::ranges::count(keep_, column.name) == 0) inputs.push_back(column.name);
    }
    return {"a file of predictions", [inputs](std::string_view head) {
              const bool is_other =
                  head.find('\0') != head.npos || head.starts_with("<!") || head.starts_with("/*");
              return !is_other && (inputs.empty() || !has_columns(head, inputs));
            }};
  }

  void write_header(const Decoder& decoder, CsvWriter& writer) const {
    std::vector<std::string> names;
    for (const ColumnSchema& target : decoder.targets) {
      names.push_back(target.name);
      if (coverage_) names.insert(names.end(), {target.name + "_low", target.name + "_high"});
    }
    for (int j = 0; proba_ && j < decoder.width(); ++j) {
      names.push_back("p_" + decoder.output_name(j));
    }
    // A kept column gives way, so that the truth can stand beside its prediction.
    for (const std::string& kept : keep_) {
      writer.text(std::ranges::count(names, kept) > 0 ? kept + "_given" : kept);
    }
    for (const std::string& column : names) writer.text(column);
    writer.end_row();
  }

  void write_prediction(const Decoder& decoder, const double* values, CsvWriter& out) const {
    if (decoder.has_classes()) out.text(decoder.classes[decoder.choose(values)]);
    for (int j = 0; !decoder.has_classes() && j < decoder.width(); ++j) {
      if (decoder.has_labels()) {
        out.text(decoder.is_on(values[j]) ? "1" : "0");
        continue;
      }
      write_value(decoder, j, values[j], out);
      if (!coverage_) continue;
      const auto [low, high] = decoder.interval(values[j], error_sizes_[j], j);
      write_value(decoder, j, low, out);
      write_value(decoder, j, high, out);
    }
    for (int j = 0; proba_ && j < decoder.width(); ++j) out.number(static_cast<float>(values[j]));
  }

  /// A float's digits say all that the network knows, unless the value is far from zero beside the
  /// target's spread, as a timestamp is.
  static void write_value(const Decoder& decoder, int target, double value, CsvWriter& out) {
    const double size = std::abs(value);
    const bool offset_dominates =
        decoder.link == Link::IDENTITY && size > 16 * std::abs(decoder.scales[target]);
    if (offset_dominates || size > 1e30 || size < 1e-30) return out.number(value);
    out.number(static_cast<float>(value));
  }

  std::string model_path_;
  DataFiles data_;
  std::string output_;
  std::vector<std::string> keep_;
  bool proba_ = false;
  std::optional<double> coverage_;
  std::vector<double> error_sizes_;
};

}  // namespace

std::unique_ptr<Command> predict_command() { return std::make_unique<Predict>(); }

}  // namespace moonlet::cli
