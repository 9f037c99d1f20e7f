#include "moonlet/assess/importance.hpp"

#include <typeinfo>

#include "moonlet/kernels/parallel.hpp"
#include "moonlet/kernels/vectors.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/mlp.hpp"
#include "moonlet/tasks/task.hpp"

namespace moonlet {
namespace {

/// Small samples are shuffled several times, until about this many rows have been tried.
constexpr int kRowsToTry = 500;
/// What it costs to decode and score a row, and each of its outputs, in multiplications.
constexpr double kWorkOfARow = 3000;
constexpr double kWorkOfAnOutput = 200;

/// The first layer of a network that has several, all of them dense layers and activations.
Dense* first_dense(const Layer& network) {
  if (typeid(network) != typeid(Sequential) && typeid(network) != typeid(MLP)) return nullptr;
  for (int i = 0; i < network.child_count(); ++i) {
    Layer& layer = network.child(i);
    const bool is_dense =
        layer.as_dense() && layer.as_dense()->weight_type() == WeightType::FLOAT32;
    if (!is_dense && (i == 0 || !layer.as_activation())) return nullptr;
  }
  Dense* first = network.child_count() > 1 ? network.child(0).as_dense() : nullptr;
  return first && std::cmp_less_equal(first->out_features(), kMaxColumns) ? first : nullptr;
}

/// Rows in which one column at a time is dealt to other rows. A column changes the sums of a first
/// dense layer only by its own weights, so that layer, which is most of a wide network, runs once.
class Dealer {
 public:
  Dealer(const Model& model, const ConstMatrix& features, std::span<const double> raw)
      : encoder_(model.encoder()),
        rest_(model),
        features_(features),
        raw_(raw),
        intact_(features),
        readers_(encoder_.columns().size()) {
    for (const EncodingGraph::Node& node : encoder_.graph().nodes()) {
      for (const int input : node.inputs) {
        auto& readers = readers_[encoder_.column_of(input)];
        if (readers.empty() || readers.back() != &node) readers.push_back(&node);
      }
    }
    Dense* first = first_dense(model.network());
    if (!first) return;
    weights_ = first->weights();
    sums_ = Tensor(features.rows(), weights_.cols());
    first->predict(features, sums_.view());
    intact_ = sums_.view();
    Description rest = model.network().describe();
    rest.children.erase(rest.children.begin());
    rest_ = Model(Encoder::of_numbers(Encoder::default_names(weights_.cols())), build_layer(rest),
                  model.decoder());
  }

  /// What takes the rows that `deal` fills.
  const Model& model() const { return rest_; }
  const ConstMatrix& intact() const { return intact_; }

  /// Gives each row the column's value from `by` rows on. `rows` starts as a copy of `intact`, and
  /// must be dealt by 0 before another column. The rows are in random order, so this is a shuffle
  /// in which no row keeps its value.
  void deal(int column, int by, const Matrix& rows) const {
    const std::size_t width = rows.cols();
    if (!weights_.empty() && by == 0) return;
    std::vector<float> mixed;
    for (int row = 0; row < rows.rows(); ++row) {
      const float* own = features_.row(row);
      const std::span to(rows.row(row), width);
      if (!weights_.empty()) std::copy_n(intact_.row(row), width, to.data());
      for (const EncodingGraph::Node* node : readers_[column]) {
        const float* dealt = dealt_features(*node, column, row, (row + by) % rows.rows(), mixed);
        for (int i = node->first, end = i + node->width(); i < end; ++i, ++dealt) {
          if (weights_.empty()) {
            to[i] = *dealt;
          } else if (*dealt != own[i]) {
            kernels::add_scaled(to, *dealt - own[i], {weights_.row(i), width}, to);
          }
        }
      }
    }
  }

 private:
  /// A node's features for `row` with the column of `giver`. Those that also depend on another
  /// column are in neither row, and are computed in `mixed`.
  const float* dealt_features(const EncodingGraph::Node& node, int column, int row, int giver,
                              std::vector<float>& mixed) const {
    const auto is_dealt = [&](int input) { return encoder_.column_of(input) == column; };
    if (std::ranges::all_of(node.inputs, is_dealt)) return features_.row(giver) + node.first;
    const auto in = [&](int k) {
      const std::size_t from = is_dealt(node.inputs[k]) ? giver : row;
      return raw_[from * encoder_.raw_width() + node.inputs[k]];
    };
    mixed.assign(node.width(), 0);
    std::visit([&](const auto& operation) { operation(in, mixed.data()); }, node.operation);
    return mixed.data();
  }

  const Encoder& encoder_;
  Model rest_;
  ConstMatrix features_;
  std::span<const double> raw_;
  ConstMatrix weights_;  ///< Empty unless the first layer is split off.
  Tensor sums_;
  ConstMatrix intact_;
  std::vector<std::vector<const EncodingGraph::Node*>> readers_;  ///< For each column.
};

double mean_loss(const Model& model, const ConstMatrix& features, const TargetValues& truth) {
  std::vector<double> predictions(truth.rows * truth.width);
  model.predict_encoded(features, predictions.data(), 1);
  return model.decoder().rules().importance_loss(predictions.data(), truth);
}

}  // namespace

double importance_work(const Model& model) {
  const Dense* first = first_dense(model.network());
  const std::size_t weights = model.network().parameter_count() + 1;
  if (!first) return static_cast<double>(weights);
  return static_cast<double>(weights - first->parameter_count()) + kWorkOfARow +
         kWorkOfAnOutput * model.outputs();
}

std::vector<Importance> permutation_importance(const Model& model, std::span<const double> raw,
                                               const TargetValues& truth, int threads) {
  const Encoder& encoder = model.encoder();
  const auto rows = static_cast<int>(truth.rows);
  Tensor features(rows, encoder.width());
  encoder.encode(raw.data(), features.view());
  const Dealer dealer(model, features.view(), raw);
  const double intact = mean_loss(dealer.model(), dealer.intact(), truth);
  const int shuffles = std::clamp(kRowsToTry / rows, 1, std::min(5, rows - 1));

  std::vector<Importance> result(encoder.columns().size());
  std::vector<Tensor> copies(resolve_threads(threads));
  parallel_for(static_cast<int>(result.size()), threads, [&](int i, int worker) {
    Tensor& copy = copies[worker];
    if (copy.size() == 0) copy = Tensor(dealer.intact());
    result[i].column = encoder.columns()[i].name;
    for (int by = 1; by <= shuffles; ++by) {
      dealer.deal(i, by, copy.view());
      result[i].increase += (mean_loss(dealer.model(), copy.view(), truth) - intact) / shuffles;
    }
    dealer.deal(i, 0, copy.view());
  });
  std::erase_if(result, [](const Importance& entry) { return std::isnan(entry.increase); });
  std::ranges::stable_sort(result, std::greater(), &Importance::increase);
  return result;
}

}  // namespace moonlet
