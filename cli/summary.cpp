#include "moonlet/model/summary.hpp"

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "moonlet/model/memory_limit.hpp"
#include "moonlet/model/text_table.hpp"

namespace moonlet::cli {
namespace {

class Summary final : public Command {
 public:
  const char* name() const override { return "summary"; }
  const char* purpose() const override {
    return "Describe a model, or count a network's parameters";
  }

  std::vector<Argument> arguments() override {
    return {text_option("MODEL", "FILE", "A model that train wrote", model_path_),
            {"--dims", "SIZES", "The widths of a dense network, such as 784,128,10",
             [this](const std::string& sizes) { dims_ = parse_sizes(sizes); }},
            json_flag(json_)};
  }

  void run() override {
    if (model_path_.empty() == dims_.empty()) throw UsageError("give either MODEL or --dims");
    if (dims_.size() == 1) throw UsageError("--dims needs at least two sizes, such as 784,10");
    if (!dims_.empty()) return count_parameters();
    const Model model = Model::load(model_path_);
    print_result(json_ ? summary_json(model) : summary_text(model));
  }

 private:
  void count_parameters() const {
    TextTable layers("llr");
    std::uint64_t parameters = 0;
    std::uint64_t flops = 0;
    for (std::size_t i = 1; i < dims_.size(); ++i) {
      const std::uint64_t weights = std::uint64_t{1} * dims_[i - 1] * dims_[i];
      parameters += weights + dims_[i];
      flops += 2 * weights;
      if (parameters >> 60 != 0) throw Error("--dims: that is too many parameters to count");
      layers.add({"dense", std::to_string(dims_[i - 1]) + " -> " + std::to_string(dims_[i]),
                  std::to_string(weights + dims_[i])});
    }
    const std::uint64_t bytes = parameters * sizeof(float);
    if (json_) {
      return print_result("{\"parameters\": " + std::to_string(parameters) + ", \"bytes\": " +
                          std::to_string(bytes) + ", \"flops\": " + std::to_string(flops) + "}\n");
    }
    print_result(layers.text() + count_of(parameters, "parameter") + " (" +
                 size_text(static_cast<double>(bytes)) + " as float32), and " +
                 count_of(flops, "FLOP") + " a row.\n");
  }

  std::string model_path_;
  std::vector<int> dims_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> summary_command() { return std::make_unique<Summary>(); }

}  // namespace moonlet::cli
