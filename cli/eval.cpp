#include "cli/output.hpp"
#include "cli/scored_files.hpp"
#include "moonlet/assess/summary.hpp"

namespace moonlet::cli {
namespace {

class Eval final : public Command {
 public:
  const char* name() const override { return "eval"; }
  const char* purpose() const override { return "Score a model on rows whose targets are known"; }

  std::vector<Argument> arguments() override { return files_.arguments(json_flag(json_)); }

  void run() override {
    const Model model = Model::load(files_.model_path);
    Evaluator evaluator(model, files_.options);
    print_notes(files_.read(model, [&](const Table& chunk) { evaluator.add(chunk); }));
    const Evaluation evaluation = evaluator.finish();
    print_notes(evaluation.notes);
    print_result(json_ ? evaluation_json(model, evaluation) : evaluation_text(model, evaluation));
  }

 private:
  ScoredFiles files_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<Eval>(); }

}  // namespace moonlet::cli
