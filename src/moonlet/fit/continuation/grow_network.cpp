#include "moonlet/fit/continuation/grow_network.hpp"

#include <deque>
#include <numeric>

#include "moonlet/nn/tensor.hpp"

namespace moonlet {
namespace {

/// How far a new class's logit starts below the mean of the others: under 2% as likely.
constexpr float kNewClassHandicap = 4;

/// One of the values that a layer of the grown network takes.
struct Input {
  /// Its place in the earlier network, or for a new one that of another from the same column.
  int earlier = 0;
  bool is_new = false;
  bool copies = false;  ///< Whether a new one starts with the weights of `earlier`, or with none.
  /// Of an index: the earlier level for each of its levels. Empty if they are unchanged.
  std::vector<int> levels = {};
};
using Inputs = std::vector<Input>;

Inputs same_inputs(int width) {
  Inputs inputs;
  for (int i = 0; i < width; ++i) inputs.push_back({i});
  return inputs;
}

/// What each feature of `encoder` was to `earlier`. Both have the same operations.
Inputs encoded_inputs(const Encoder& earlier, const Encoder& encoder) {
  Inputs inputs(encoder.width());
  for (std::size_t n = 0; n < encoder.graph().nodes().size(); ++n) {
    const EncodingGraph::Node& was = earlier.graph().nodes()[n];
    const EncodingGraph::Node& now = encoder.graph().nodes()[n];
    const int added = now.width() - was.width();
    const op::OneHot* one_hot = was.as<op::OneHot>();
    const int codes = one_hot ? one_hot->slots.codes : was.width();
    for (int k = 0; k < now.width(); ++k) {
      if (k < codes || k >= codes + added) {
        inputs[now.first + k] = {was.first + (k < codes ? k : k - added)};
      } else {
        const bool has_other = one_hot->slots.has_other;
        inputs[now.first + k] = {has_other ? was.first + codes : was.first, true, has_other};
      }
    }
    if (const op::Index* index = was.as<op::Index>()) {
      std::vector<int>& levels = inputs[now.first].levels;
      levels.resize(1 + index->slots.count());
      std::iota(levels.begin(), levels.end(), 0);
      levels.insert(levels.begin() + 1 + index->slots.codes,
                    now.as<op::Index>()->slots.codes - index->slots.codes, 1 + index->slots.of(-1));
    }
  }
  return inputs;
}

int earlier_width(const Inputs& inputs) {
  return static_cast<int>(std::ranges::count(inputs, false, &Input::is_new));
}

/// Edits a description, and owns the tensors that it puts there.
class Grower {
 public:
  /// Makes `layer` take `inputs`, and returns its outputs.
  Inputs grow_inputs(Description& layer, Inputs inputs) {
    if (layer.kind == "sequential") {
      for (Description& child : layer.children) inputs = grow_inputs(child, std::move(inputs));
      return inputs;
    }
    if (layer.kind == "dense") {
      const ConstMatrix weights = layer.tensor("weight");
      set(layer, "weight", std::ssize(inputs), weights.cols(), [&](int r, int c) {
        return inputs[r].is_new && !inputs[r].copies ? 0 : weights.at(inputs[r].earlier, c);
      });
      return same_inputs(weights.cols());
    }
    if (layer.kind == "gather") return grow_gather(layer, inputs);
    if (layer.kind == "parallel") return grow_branches(layer, inputs);
    if (layer.kind == "category_embedding" && earlier_width(inputs) == std::ssize(inputs)) {
      return grow_embedding(layer, inputs);
    }
    if (layer.kind == "dropout" || earlier_width(inputs) == std::ssize(inputs)) return inputs;
    if (layer.kind == "affine" || layer.kind == "batch_norm" ||
        (layer.kind == "activation" && layer.text("function") != "softmax")) {
      return grow_elementwise(layer, std::move(inputs));
    }
    return narrow_before(layer, inputs);
  }

  /// Gives `layer` an output for each of `earlier`: that earlier one, or for −1 a new one that is
  /// `handicap` below their mean.
  void grow_outputs(Description& layer, int width, std::span<const std::int32_t> earlier,
                    float handicap) {
    if (layer.kind == "sequential" && !layer.children.empty()) {
      join_last_dense_layers(layer);
      return grow_outputs(layer.children.back(), width, earlier, handicap);
    }
    if (layer.kind == "parallel" &&
        (layer.text("merge") == "sum" || layer.text("merge") == "mean")) {
      if (layer.text("merge") == "sum") handicap /= static_cast<float>(layer.children.size());
      for (Description& child : layer.children) grow_outputs(child, width, earlier, handicap);
      return;
    }
    if (layer.kind != "dense") {
      layer = {.kind = "sequential", .children = {layer, identity(width)}};
      return grow_outputs(layer.children.back(), width, earlier, handicap);
    }
    if (!layer.has_tensor("bias")) set(layer, "bias", 1, width, [](int, int) { return 0.0f; });
    for (const auto& tensor : std::vector(layer.tensors)) {
      const ConstMatrix& values = tensor.values;
      std::vector<float> means(values.rows(), tensor.name == "bias" ? -handicap : 0);
      for (int r = 0; r < values.rows(); ++r) {
        means[r] +=
            std::accumulate(values.row(r), values.row(r) + width, 0.0f) / static_cast<float>(width);
      }
      set(layer, tensor.name, values.rows(), std::ssize(earlier),
          [&](int r, int c) { return earlier[c] < 0 ? means[r] : values.at(r, earlier[c]); });
    }
  }

 private:
  void set(Description& layer, const std::string& name, std::ptrdiff_t rows, std::ptrdiff_t cols,
           const auto& value) {
    Tensor& tensor = tensors_.emplace_back(static_cast<int>(rows), static_cast<int>(cols));
    for (int r = 0; r < rows; ++r) {
      for (int c = 0; c < cols; ++c) tensor.at(r, c) = value(r, c);
    }
    std::erase_if(layer.tensors, [&](const auto& old) { return old.name == name; });
    layer.tensors.push_back({name, tensor.view()});
  }

  Description identity(int width) {
    Description dense{.kind = "dense"};
    set(dense, "weight", width, width, [](int r, int c) { return r == c ? 1.0f : 0.0f; });
    return dense;
  }

  /// For a layer that cannot be widened: a dense layer first folds the new inputs into the others.
  Inputs narrow_before(Description& layer, const Inputs& inputs) {
    const int width = earlier_width(inputs);
    const int outputs = build_layer(layer)->out_width(width);
    layer = {.kind = "sequential", .children = {identity(width), layer}};
    grow_inputs(layer.children.front(), inputs);
    return same_inputs(outputs);
  }

  Inputs grow_elementwise(Description& layer, Inputs inputs) {
    for (const auto& tensor : std::vector(layer.tensors)) {
      set(layer, tensor.name, 1, std::ssize(inputs), [&](int, int c) {
        const bool keeps = !inputs[c].is_new || (inputs[c].copies && tensor.name == "scale");
        const bool is_factor = tensor.name == "scale" || tensor.name == "variance";
        return keeps ? tensor.values.at(0, inputs[c].earlier) : is_factor ? 1.0f : 0.0f;
      });
    }
    // Only a linear step lets one input stand in for another.
    for (Input& input : inputs) input.copies &= layer.kind == "affine";
    return inputs;
  }

  /// A new input goes wherever the other from its column does.
  static Inputs grow_gather(Description& layer, const Inputs& inputs) {
    const std::vector<int> taken = layer.integers("columns");
    std::vector<std::vector<int>> places(inputs.size());
    for (int i = 0; i < std::ssize(inputs); ++i) places[inputs[i].earlier].push_back(i);
    std::vector<int> columns;
    Inputs outputs;
    for (int k = 0; k < std::ssize(taken); ++k) {
      for (const int place : places[taken[k]]) {
        columns.push_back(place);
        outputs.emplace_back(inputs[place]).earlier = k;
      }
    }
    layer.attributes["inputs"] = static_cast<double>(inputs.size());
    layer.attributes["columns"] = std::move(columns);
    return outputs;
  }

  Inputs grow_branches(Description& layer, const Inputs& inputs) {
    const bool joins = layer.text("merge") == "concat";
    Description grown = layer;
    Inputs outputs;
    for (Description& branch : grown.children) {
      Inputs more = grow_inputs(branch, inputs);
      if (!joins && earlier_width(more) < std::ssize(more)) return narrow_before(layer, inputs);
      if (!joins) outputs.clear();
      const int first = earlier_width(outputs);
      for (Input& output : more) outputs.emplace_back(std::move(output)).earlier += first;
    }
    layer = std::move(grown);
    return outputs;
  }

  Inputs grow_embedding(Description& layer, const Inputs& inputs) {
    const ConstMatrix vectors = layer.tensor("vectors");
    std::vector<int> counts = layer.integers("categories");
    std::vector<int> rows;  // Of `vectors`, or −1 for a level that had none.
    int first = 0;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const std::vector<int>& levels = inputs[i].levels;
      const int count = counts[i];
      if (!levels.empty()) counts[i] = static_cast<int>(levels.size());
      for (int k = 0; k < counts[i]; ++k) {
        const int level = levels.empty() ? k : levels[k];
        rows.push_back(level < count ? first + level : -1);
      }
      first += count;
    }
    set(layer, "vectors", std::ssize(rows), vectors.cols(),
        [&](int r, int c) { return rows[r] < 0 ? 0 : vectors.at(rows[r], c); });
    layer.attributes["categories"] = std::move(counts);
    return same_inputs(static_cast<int>(inputs.size()) * vectors.cols());
  }

  /// Two classes may come from one logit, which is too narrow a source for a third.
  void join_last_dense_layers(Description& sequence) {
    auto& layers = sequence.children;
    if (layers.size() < 2 || layers.back().kind != "dense" || layers.back().has_tensor("bias"))
      return;
    const ConstMatrix spread = layers.back().tensor("weight");
    Description& before = layers[layers.size() - 2];
    if (before.kind != "dense" || spread.rows() != 1) return;
    for (const auto& tensor : std::vector(before.tensors)) {
      set(before, tensor.name, tensor.values.rows(), spread.cols(),
          [&](int r, int c) { return tensor.values.at(r, 0) * spread.at(0, c); });
    }
    layers.pop_back();
  }

  std::deque<Tensor> tensors_;
};

}  // namespace

std::unique_ptr<Layer> grow_network(const Model& earlier, const Encoder& encoder,
                                    const Decoder& decoder) {
  Description grown = earlier.network().describe();
  Grower grower;
  grower.grow_inputs(grown, encoded_inputs(earlier.encoder(), encoder));
  if (decoder.width() > earlier.outputs()) {
    const NameIndex known(earlier.decoder().classes);
    std::vector<std::int32_t> places;
    for (const std::string& name : decoder.classes) places.push_back(known.find(name));
    grower.grow_outputs(grown, earlier.outputs(), places, kNewClassHandicap);
  }
  return build_layer(grown);
}

bool has_grown(const Model& earlier, const Encoder& encoder, const Decoder& decoder) {
  return decoder.classes != earlier.decoder().classes ||
         !std::ranges::equal(earlier.encoder().columns(), encoder.columns(), {},
                             &ColumnEncoding::categories, &ColumnEncoding::categories);
}

}  // namespace moonlet
