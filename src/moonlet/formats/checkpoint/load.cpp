#include "moonlet/formats/checkpoint/load.hpp"

#include <algorithm>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/checkpoint/blocks.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

/// A `model_type` whose blocks are tested against `transformers`. Names alone do not show what a
/// block computes: Gemma 3n and Falcon-H1 have Llama's, and MobileBERT has BERT's.
struct Architecture {
  std::string_view type;
  std::string_view family;  ///< The `BlockFamily` whose names it has.
  const char* activation_key;
  bool has_family_norm = true;  ///< The layer's norm has the family's name, form and place.
};

constexpr Architecture kArchitectures[] = {
    {"gpt2", "GPT-2", "activation_function"},
    {"gpt_bigcode", "GPT-2", "activation_function"},
    {"gpt_neo", "GPT-2", "activation_function"},
    {"starcoder2", "GPT-2", "hidden_act", false},
    {"bert", "BERT", "hidden_act"},
    {"camembert", "BERT", "hidden_act"},
    {"electra", "BERT", "hidden_act"},
    {"mpnet", "BERT", "hidden_act"},
    {"roberta", "BERT", "hidden_act"},
    {"xlm-roberta", "BERT", "hidden_act"},
    {"distilbert", "DistilBERT", "activation"},
    {"llama", "Llama", "hidden_act"},
    {"mistral", "Llama", "hidden_act"},
    {"qwen2", "Llama", "hidden_act"},
    {"qwen3", "Llama", "hidden_act"},
    {"smollm3", "Llama", "hidden_act"},
    {"cohere", "Llama", "hidden_act", false},
    {"gemma", "Llama", "hidden_act", false},
    {"gemma2", "Llama", "hidden_activation", false},
    {"gemma3_text", "Llama", "hidden_activation", false},
    {"granite", "Llama", "hidden_act", false},
    {"olmo2", "Llama", "hidden_act", false},
    {"stablelm", "Llama", "hidden_act", false},
};

/// A mapped page counts as the process's memory until it is released.
constexpr std::size_t kFloatsBetweenReleases = 1 << 18;

class BlockLoader {
 public:
  BlockLoader(const std::string& path, const std::string& prefix, const BlockOptions& options)
      : pretrained_(path),
        block_(find_block(pretrained_, prefix)),
        family_(*block_.family),
        options_(options),
        type_(pretrained_.text_setting({"model_type"}).value_or("")) {}

  std::unique_ptr<FeedForward> load() const {
    check_nothing_is_left_out();
    const BlockShape shape = shape_of(pretrained_, block_);
    FeedForward::Config config = {.activation = activation(),
                                  .gated = family_.gate != nullptr,
                                  .use_bias = shape.has_bias,
                                  .residual = options_.residual};
    if (options_.norm) configure_norm(config);
    auto result = std::make_unique<FeedForward>(shape.width, shape.hidden, config);
    std::vector<Dense*> layers = {result->gate(), &result->up(), &result->down()};
    std::erase(layers, nullptr);
    const std::vector<std::string> modules = block_.dense_modules();
    // All the weights come first: reaching a bias would give floats to those still to come.
    for (std::size_t i = 0; i < layers.size(); ++i) {
      load_weights(modules[i] + "weight", shape.transposed, *layers[i]);
    }
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if (pretrained_.has(modules[i] + "bias")) load_row(modules[i] + "bias", layers[i]->bias());
    }
    if (options_.norm) load_norm(*result->norm());
    result->prepare();
    return result;
  }

 private:
  /// A further tensor, such as a quantised checkpoint's scales, would change the block's meaning.
  void check_nothing_is_left_out() const {
    const std::vector<std::string> modules = block_.dense_modules();
    const bool owns_prefix = !family_.prefix_is_layer && !block_.prefix.empty();
    for (const std::string& name : pretrained_.names()) {
      bool inside = owns_prefix && name.starts_with(block_.prefix + ".");
      bool used = false;
      for (const std::string& dense : modules) {
        inside |= name.starts_with(dense);
        used |= name == dense + "weight" || name == dense + "bias";
      }
      if (inside && !used) {
        pretrained_.refuse("the block also has " + in_quotes(name) + ", which a " + family_.name +
                           " block does not. Use the model's plain, unquantised weights.");
      }
    }
  }

  const Architecture* architecture() const {
    for (const Architecture& tested : kArchitectures) {
      if (tested.type == type_ && tested.family == family_.name) return &tested;
    }
    return nullptr;
  }

  ActType activation() const {
    if (options_.activation) return *options_.activation;
    const Architecture* tested = architecture();
    if (!tested && !type_.empty()) {
      pretrained_.refuse("moonlet has not been tested on " + in_quotes(type_) +
                         " models, whose blocks may do more than their tensors show. If this one "
                         "is just " +
                         (family_.gate ? "down(f(gate(x)) * up(x))" : "down(f(up(x)))") +
                         ", give f as the activation.");
    }
    const auto name = tested ? pretrained_.text_setting({tested->activation_key})
                             : pretrained_.text_setting({"activation_function", "hidden_activation",
                                                         "hidden_act", "activation"});
    // The first Gemma's published configs say "gelu" for the tanh form, and Gemma 3's say nothing.
    if ((type_ == "gemma" && name == "gelu") || (type_ == "gemma3_text" && !name)) {
      return ActType::GELU_TANH;
    }
    if (!name) {
      pretrained_.refuse(
          "no config.json beside it names the activation. Give one, such as gelu_tanh for GPT-2, "
          "gelu for BERT or silu for Llama.");
    }
    try {
      return transformer_activation_named(*name);
    } catch (const Error& error) {
      pretrained_.refuse("in config.json, " + printable(error.what()));
    }
  }

  void configure_norm(FeedForward::Config& config) const {
    if (!type_.empty() && !(architecture() && architecture()->has_family_norm)) {
      pretrained_.refuse("the norm of a " + in_quotes(type_) + " model may differ from " +
                         family_.name + "'s. Load the block without its norm.");
    }
    std::optional<double> epsilon = options_.epsilon;
    if (!epsilon) {
      epsilon =
          pretrained_.number_setting({"layer_norm_epsilon", "layer_norm_eps", "rms_norm_eps"});
    }
    if (!epsilon && type_ == "distilbert") epsilon = 1e-12;  // Fixed in its code.
    if (!epsilon || !(*epsilon > 0 && *epsilon <= 1)) {
      pretrained_.refuse("the norm needs an epsilon between 0 and 1. Give one, or a config.json.");
    }
    config.norm = family_.norm_form;
    config.norm_after = family_.norm_after;
    config.epsilon = static_cast<float>(*epsilon);
  }

  const StoredTensor& float_tensor(const std::string& name) const {
    const StoredTensor& tensor = pretrained_.tensor(name);
    if (!tensor.holds_floats()) {
      pretrained_.refuse(in_quotes(name) + " holds " + in_quotes(tensor.dtype) +
                         ". Use a float32, float16 or bfloat16 checkpoint.");
    }
    return tensor;
  }

  void load_weights(const std::string& name, bool transposed, Dense& dense) const {
    const StoredTensor& tensor = float_tensor(name);
    std::size_t held = 0;
    const auto read = [&](std::size_t first, std::span<float> to) {
      tensor.read(first, to);
      if ((held += to.size()) < kFloatsBetweenReleases) return;
      pretrained_.release();
      held = 0;
    };
    dense.load_weights({read, transposed}, options_.weights);
  }

  void load_row(const std::string& name, const Matrix& to) const {
    const StoredTensor& tensor = float_tensor(name);
    if (tensor.count() != static_cast<std::uint64_t>(to.cols())) {
      pretrained_.refuse(in_quotes(name) + " has " + count_of(tensor.count(), "value") +
                         ", but should have " + std::to_string(to.cols()));
    }
    tensor.read(0, std::span(to.data(), to.cols()));
  }

  void load_norm(LayerNorm& norm) const {
    const std::string start = block_.norm_module();
    const bool from_tensorflow = pretrained_.has(start + "gamma");
    load_row(start + (from_tensorflow ? "gamma" : "weight"), norm.scale());
    const std::string shift = start + (from_tensorflow ? "beta" : "bias");
    if (!pretrained_.has(shift)) return;
    if (norm.shift().empty()) pretrained_.refuse("an RMS norm cannot use " + in_quotes(shift));
    load_row(shift, norm.shift());
  }

  Pretrained pretrained_;
  PretrainedBlock block_;
  const BlockFamily& family_;
  const BlockOptions& options_;
  std::string type_;  ///< Empty with no config, or one that the user wrote. The names then decide.
};

}  // namespace

std::unique_ptr<FeedForward> load_feed_forward(const std::string& path, const std::string& prefix,
                                               const BlockOptions& options) {
  return BlockLoader(path, prefix, options).load();
}

ActType transformer_activation_named(const std::string& name) {
  if (name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh") {
    return ActType::GELU_TANH;
  }
  return name == "swish" ? ActType::SILU : activation_named(name);
}

}  // namespace moonlet
