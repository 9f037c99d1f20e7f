#include "moonlet/formats/checkpoint/blocks.hpp"

#include <algorithm>

#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

using Norm = FeedForward::Norm;

constexpr BlockFamily kFamilies[] = {
    {"GPT-2", nullptr, "c_fc", "c_proj", "ln_2", false, Norm::LAYER, false},
    {"BERT", nullptr, "intermediate.dense", "output.dense", "output.LayerNorm", true, Norm::LAYER,
     true},
    {"DistilBERT", nullptr, "lin1", "lin2", "output_layer_norm", false, Norm::LAYER, true},
    {"Llama", "gate_proj", "up_proj", "down_proj", "post_attention_layernorm", false, Norm::RMS,
     false},
};
constexpr std::uint64_t kWidest = 1 << 28;

bool ends_with_path(const std::string& name, const std::string& end) {
  return name == end || name.ends_with("." + end);
}

/// Text that sorts as numbers do, so that layer 2 comes before layer 10.
std::string sort_key(const std::string& name) {
  std::string key;
  for (std::size_t i = 0; i < name.size();) {
    const std::size_t end = std::min(name.find_first_not_of("0123456789", i), name.size());
    if (end > i) key += static_cast<char>('0' + std::min<std::size_t>(end - i, 9));
    key.append(name, i, end + 1 - i);
    i = end + 1;
  }
  return key;
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t kMostListed = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kMostListed); ++i) {
    text += "\n  " + printable(names[i].substr(0, 200));
  }
  if (names.size() > kMostListed) {
    text += "\n  and " + std::to_string(names.size() - kMostListed) + " more";
  }
  return text;
}

[[noreturn]] void refuse_prefix(const Pretrained& pretrained, const std::string& prefix,
                                const std::vector<PretrainedBlock>& blocks) {
  std::string why = "there is no feed-forward block at " + in_quotes(prefix) + ".";
  std::vector<std::string> names;
  if (!blocks.empty()) {
    for (const PretrainedBlock& block : blocks) names.push_back(block.prefix);
    pretrained.refuse(why + " Use one of these prefixes:" + listed(names));
  }
  why += " The names that moonlet knows are";
  for (const BlockFamily& family : kFamilies) {
    why += std::string(" ") + family.up + " (" + family.name + "),";
  }
  names = pretrained.names();
  const auto elsewhere = [&](const std::string& name) {
    return name.find(prefix) == std::string::npos;
  };
  if (!std::ranges::all_of(names, elsewhere)) std::erase_if(names, elsewhere);
  pretrained.refuse(why + (names.empty() ? " but it has no tensors." : " but it has:") +
                    listed(names));
}

std::string shape_text(const std::vector<std::uint64_t>& shape) {
  std::string text;
  for (const std::uint64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

/// GPT-2 stores [inputs][outputs], and always a bias. Its descendants keep the names, but turn the
/// weights as every other family does.
bool stored_upright(const Pretrained& pretrained, const PretrainedBlock& block) {
  const std::string up = block.module(block.family->up);
  if (block.family != &kFamilies[0] || !pretrained.has(up + "bias")) return false;
  const std::vector<std::uint64_t>& shape = pretrained.tensor(up + "weight").shape;
  if (shape[0] != shape[1]) return pretrained.tensor(up + "bias").count() == shape[1];
  return pretrained.text_setting({"model_type"}).value_or("gpt2") == "gpt2";
}

}  // namespace

std::string PretrainedBlock::module(const char* name) const {
  return (prefix.empty() ? "" : prefix + ".") + name + ".";
}

std::string PretrainedBlock::norm_module() const {
  if (family->prefix_is_layer) return module(family->norm);
  return prefix.substr(0, prefix.rfind('.') + 1) + family->norm + ".";
}

std::vector<std::string> PretrainedBlock::dense_modules() const {
  if (family->gate) return {module(family->gate), module(family->up), module(family->down)};
  return {module(family->up), module(family->down)};
}

std::vector<PretrainedBlock> find_blocks(const Pretrained& pretrained) {
  std::vector<PretrainedBlock> blocks;
  for (const std::string& name : pretrained.names()) {
    for (const BlockFamily& family : kFamilies) {
      const std::string end = family.up + std::string(".weight");
      if (!ends_with_path(name, end)) continue;
      const PretrainedBlock block{&family,
                                  name.substr(0, name == end ? 0 : name.size() - end.size() - 1)};
      const auto present = [&](const std::string& dense) {
        return pretrained.has(dense + "weight");
      };
      if (std::ranges::all_of(block.dense_modules(), present)) blocks.push_back(block);
    }
  }
  std::ranges::stable_sort(blocks, {}, [](const auto& block) { return sort_key(block.prefix); });
  return blocks;
}

PretrainedBlock find_block(const Pretrained& pretrained, std::string prefix) {
  if (prefix.ends_with('.')) prefix.pop_back();
  const std::vector<PretrainedBlock> blocks = find_blocks(pretrained);
  std::vector<PretrainedBlock> matches;
  for (const PretrainedBlock& block : blocks) {
    if (block.prefix == prefix) return block;
    if (ends_with_path(block.prefix, prefix)) matches.push_back(block);
  }
  if (matches.size() != 1) refuse_prefix(pretrained, prefix, matches.empty() ? blocks : matches);
  return matches[0];
}

BlockShape shape_of(const Pretrained& pretrained, const PretrainedBlock& block) {
  const auto refuse_shape = [&](const std::string& name, const std::string& wanted) {
    pretrained.refuse(in_quotes(name) + " has the shape " +
                      shape_text(pretrained.tensor(name).shape) + ", but should be " + wanted);
  };
  const auto expect = [&](const std::string& name, const std::vector<std::uint64_t>& shape) {
    if (pretrained.tensor(name).shape != shape) refuse_shape(name, shape_text(shape));
  };
  const std::string up = block.module(block.family->up);
  const std::vector<std::uint64_t>& stored = pretrained.tensor(up + "weight").shape;
  if (stored.size() != 2 || std::ranges::min(stored) < 1 || std::ranges::max(stored) > kWidest) {
    refuse_shape(up + "weight", "a matrix");
  }
  const bool transposed = !stored_upright(pretrained, block);
  const std::uint64_t width = stored[transposed ? 1 : 0];
  const std::uint64_t hidden = stored[transposed ? 0 : 1];
  bool has_bias = false;
  for (const std::string& dense : block.dense_modules()) {
    const bool down = dense == block.module(block.family->down);
    expect(dense + "weight", down ? std::vector{stored[1], stored[0]} : stored);
    if (!pretrained.has(dense + "bias")) continue;
    expect(dense + "bias", {down ? width : hidden});
    has_bias = true;
  }
  return {static_cast<int>(width), static_cast<int>(hidden), has_bias, transposed};
}

}  // namespace moonlet
