#include "cli/command.hpp"
#include "cli/output.hpp"
#include "moonlet/model/summary.hpp"

namespace moonlet::cli {
namespace {

class Eval final : public Command {
 public:
  const char* name() const override { return "eval"; }
  const char* purpose() const override { return "Score a model on rows whose targets are known"; }

  std::vector<Argument> arguments() override {
    const auto take_rows = [this](const std::string& value) {
      options_.importance_rows = value == "0" ? 0 : parse_sizes(value).front();
    };
    return with_read_options({model_argument(model_path_),
                              data_argument(data_),
                              labels_option(data_),
                              {"--weight", "COL", "A column that says how much each row counts",
                               [this](const std::string& column) { options_.weight = column; }},
                              {"--importance", "ROWS",
                               "Rows to sample for the columns' importance; 0 for none", take_rows},
                              json_flag(json_),
                              threads_option(options_.threads)},
                             data_.options);
  }

  void run() override {
    const Model model = Model::load(model_path_);
    data_.options.threads = options_.threads;
    const std::vector<ColumnSchema> inputs = model.encoder().schema();
    std::vector<ColumnSchema> others = model.decoder().targets;
    if (options_.weight && std::ranges::count(inputs, *options_.weight, &ColumnSchema::name) == 0) {
      others.push_back({*options_.weight, ColumnType::NUMBER, {}});
    }
    Evaluator evaluator(model, options_);
    print_notes(
        for_each_chunk(data_, inputs, others, {}, [&](const Table& c) { evaluator.add(c); }));
    const Evaluation evaluation = evaluator.finish();
    print_notes(evaluation.notes);
    print_result(json_ ? evaluation_json(model, evaluation) : evaluation_text(model, evaluation));
  }

 private:
  std::string model_path_;
  DataFiles data_;
  EvaluateOptions options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<Eval>(); }

}  // namespace moonlet::cli
