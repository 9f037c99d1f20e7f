#include "moonlet/formats/checkpoint/summary.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "moonlet/formats/checkpoint/blocks.hpp"
#include "moonlet/io/memory_limit.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/io/text_table.hpp"

namespace moonlet {
namespace {

/// Masks and positions, which older checkpoints store although they are not learnt.
constexpr std::string_view kBufferEndings[] = {".attn.bias", ".attention.bias", ".masked_bias",
                                               ".position_ids", ".inv_freq"};

struct Count {
  std::uint64_t parameters = 0;
  std::uint64_t bytes = 0;
  std::uint64_t flops = 0;  ///< For one row.

  void add(const StoredTensor& tensor) {
    parameters += tensor.count();
    bytes += tensor.bytes.size();
  }
};

struct CountedBlock : Count {
  PretrainedBlock place;
  BlockShape shape;
  std::string dtype;
};

struct Totals {
  Count all;
  Count in_blocks;
  std::vector<CountedBlock> blocks;

  double fraction() const {
    return static_cast<double>(in_blocks.parameters) /
           static_cast<double>(std::max<std::uint64_t>(all.parameters, 1));
  }
};

Totals count_all(const std::string& path) {
  const Pretrained pretrained(path);
  Totals totals;
  for (const std::string& name : pretrained.names()) {
    const auto ends_name = [&](std::string_view ending) { return name.ends_with(ending); };
    if (std::ranges::none_of(kBufferEndings, ends_name)) totals.all.add(pretrained.tensor(name));
  }
  for (const PretrainedBlock& place : find_blocks(pretrained)) {
    CountedBlock block{{}, place, shape_of(pretrained, place), ""};
    for (const std::string& dense : place.dense_modules()) {
      const StoredTensor& weights = pretrained.tensor(dense + "weight");
      block.add(weights);
      block.flops += 2 * weights.count();
      block.dtype = weights.dtype;
      if (pretrained.has(dense + "bias")) block.add(pretrained.tensor(dense + "bias"));
    }
    totals.in_blocks.parameters += block.parameters;
    totals.in_blocks.bytes += block.bytes;
    totals.in_blocks.flops += block.flops;
    totals.blocks.push_back(block);
  }
  return totals;
}

std::string amount_text(const Count& count) {
  return count_of(count.parameters, "parameter") + " (" +
         size_text(static_cast<double>(count.bytes)) + ")";
}

}  // namespace

std::string pretrained_summary_text(const std::string& path) {
  const Totals totals = count_all(path);
  const std::string whole = "The checkpoint has " + amount_text(totals.all);
  if (totals.blocks.empty()) {
    return whole + ", and no feed-forward block with GPT-2's, BERT's or Llama's names.\n";
  }
  TextTable table("llllr");
  table.add({"prefix", "names", "shape", "type", "parameters"});
  for (const CountedBlock& block : totals.blocks) {
    const std::string width = std::to_string(block.shape.width);
    const std::string hidden =
        (block.place.family->gate ? "2 x " : "") + std::to_string(block.shape.hidden);
    table.add({block.place.prefix, block.place.family->name,
               width + " -> " + hidden + " -> " + width, block.dtype,
               std::to_string(block.parameters)});
  }
  return table.text() + whole + ".\n" + rounded_text(100 * totals.fraction(), 3) + "% are in " +
         count_of(totals.blocks.size(), "feed-forward block") + ": " +
         amount_text(totals.in_blocks) + ", and " + count_of(totals.in_blocks.flops, "FLOP") +
         " a token.\n";
}

std::string pretrained_summary_json(const std::string& path) {
  using Json = nlohmann::ordered_json;
  const Totals totals = count_all(path);
  Json blocks = Json::array();
  for (const CountedBlock& block : totals.blocks) {
    blocks.push_back({{"prefix", block.place.prefix},
                      {"family", block.place.family->name},
                      {"width", block.shape.width},
                      {"hidden", block.shape.hidden},
                      {"gated", block.place.family->gate != nullptr},
                      {"dtype", block.dtype},
                      {"parameters", block.parameters}});
  }
  const Json summary = {{"parameters", totals.all.parameters},
                        {"bytes", totals.all.bytes},
                        {"feed_forward",
                         {{"parameters", totals.in_blocks.parameters},
                          {"bytes", totals.in_blocks.bytes},
                          {"flops", totals.in_blocks.flops},
                          {"share", totals.fraction()}}},
                        {"blocks", blocks}};
  return summary.dump(-1, ' ', /*ensure_ascii=*/true) + "\n";
}

}  // namespace moonlet
