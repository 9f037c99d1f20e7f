#include "moonlet/assess/summary.hpp"

#include <charconv>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "moonlet/formats/checkpoint/pretrained.hpp"
#include "moonlet/formats/checkpoint/summary.hpp"
#include "moonlet/io/memory_limit.hpp"
#include "moonlet/io/text_table.hpp"

namespace moonlet::cli {
namespace {

int parse_repeat(const std::string& text) {
  int count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1) {
    throw Error("--repeat needs a whole number of at least 1, not " + in_quotes(text));
  }
  return count;
}

class Summary final : public Command {
 public:
  const char* name() const override { return "summary"; }
  const char* purpose() const override {
    return "Describe a model or a transformer's checkpoint, or count a network's parameters";
  }

  std::vector<Argument> arguments() override {
    return {text_option("MODEL", "FILE",
                        "A model that train wrote, or a checkpoint's file or folder", model_path_),
            {"--dims", "SIZES", "The widths of a dense network, such as 784,128,10",
             [this](const std::string& sizes) { dims_ = parse_sizes(sizes); }},
            {"--repeat", "N", "Count N such networks, as a transformer's layers have",
             [this](const std::string& count) { repeat_ = parse_repeat(count); }},
            flag("--gated", "Give each hidden layer a gate, as SwiGLU has", gated_),
            flag("--no-bias", "Count no biases, as Llama has none", no_bias_),
            json_flag(json_)};
  }

  void run() override {
    if (model_path_.empty() == dims_.empty()) throw UsageError("give either MODEL or --dims");
    if (dims_.size() == 1) throw UsageError("--dims needs at least two sizes, such as 784,10");
    if (gated_ && dims_.size() == 2) throw UsageError("--gated needs a hidden size in --dims");
    if (!dims_.empty()) return count_parameters();
    if (gated_ || no_bias_ || repeat_ != 1) {
      throw UsageError("--repeat, --gated and --no-bias go with --dims, not with MODEL");
    }
    if (is_pretrained(model_path_)) {
      return print_result(json_ ? pretrained_summary_json(model_path_)
                                : pretrained_summary_text(model_path_));
    }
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
      const bool gated = gated_ && i + 1 < dims_.size();
      const std::uint64_t copies = gated ? 2 : 1;
      const std::uint64_t in_layer = copies * (weights + (no_bias_ ? 0 : dims_[i]));
      parameters += in_layer;
      flops += 2 * copies * weights;
      if (parameters > (std::uint64_t{1} << 60) / repeat_) {
        throw Error("--dims: that is too many parameters to count");
      }
      layers.add(
          {gated ? "gated" : "dense",
           std::to_string(dims_[i - 1]) + (gated ? " -> 2 x " : " -> ") + std::to_string(dims_[i]),
           std::to_string(in_layer)});
    }
    parameters *= repeat_;
    flops *= repeat_;
    const std::uint64_t bytes = parameters * sizeof(float);
    if (json_) {
      return print_result("{\"parameters\": " + std::to_string(parameters) + ", \"bytes\": " +
                          std::to_string(bytes) + ", \"flops\": " + std::to_string(flops) + "}\n");
    }
    const auto size = static_cast<double>(bytes);
    print_result(layers.text() + (repeat_ > 1 ? std::to_string(repeat_) + " of these: " : "") +
                 count_of(parameters, "parameter") + " (" + size_text(size) + " as float32, " +
                 size_text(size / 2) + " as bfloat16, " + size_text(size / 4) + " as int8), and " +
                 count_of(flops, "FLOP") + " a row.\n");
  }

  std::string model_path_;
  std::vector<int> dims_;
  int repeat_ = 1;
  bool gated_ = false;
  bool no_bias_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> summary_command() { return std::make_unique<Summary>(); }

}  // namespace moonlet::cli
