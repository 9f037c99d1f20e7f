#include "moonlet/train/solvers/scikit_objective.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/nn/scoring.hpp"

namespace moonlet {
namespace {

class RightRows final : public RowLoss {
 public:
  float evaluate(const ConstMatrix& logits, const Targets& targets, float /*scale*/,
                 const Matrix& /*gradient*/) const override {
    float right = 0;
    for (int r = 0; r < logits.rows(); ++r) {
      if (is_right({logits.row(r), static_cast<size_t>(logits.cols())}, targets, r)) {
        right += targets.weight(r);
      }
    }
    return right;
  }

 private:
  static bool is_right(std::span<const float> logits, const Targets& targets, int row) {
    if (targets.values) {
      return std::equal(logits.begin(), logits.end(), targets.row(row),
                        [](float logit, float label) { return (logit > 0) == (label > 0); });
    }
    if (logits.size() == 1) return (logits[0] > 0) == (targets.label(row) == 1);
    return std::ranges::max_element(logits) - logits.begin() == targets.label(row);
  }
};

/// Its mean over the rows is 1 − R². A constant target has an R² of 0.
class UnexplainedShare final : public RowLoss {
 public:
  UnexplainedShare(const Batch& all, bool exponential)
      : variances_(all.targets.width), exponential_(exponential) {
    const double total = total_weight(all);
    for (int c = 0; c < all.targets.width; ++c) {
      const auto mean_of = [&](const auto& term) {
        double sum = 0;
        for (int r = 0; r < all.rows(); ++r) {
          sum += all.targets.weight(r) * term(static_cast<double>(all.targets.row(r)[c]));
        }
        return sum / total;
      };
      const double first = all.targets.row(0)[c];
      const double mean = first + mean_of([&](double y) { return y - first; });
      variances_[c] = mean_of([&](double y) { return (y - mean) * (y - mean); });
    }
  }

  float evaluate(const ConstMatrix& outputs, const Targets& targets, float /*scale*/,
                 const Matrix& /*gradient*/) const override {
    double sum = 0;
    for (int r = 0; r < outputs.rows(); ++r) {
      for (int c = 0; c < outputs.cols(); ++c) {
        const double output = outputs.at(r, c);
        const double error = (exponential_ ? std::exp(output) : output) - targets.row(r)[c];
        sum += targets.weight(r) * (variances_[c] > 0 ? error * error / variances_[c] : 1);
      }
    }
    return static_cast<float>(sum / outputs.cols());
  }

 private:
  std::vector<double> variances_;
  bool exponential_;
};

template <class Value>
int compare_bytes(const Value* a, const Value* b, int64_t count) {
  return count == 0 ? 0 : std::memcmp(a, b, count * sizeof(Value));
}

int compare_rows(const Batch& rows, int a, int b) {
  const Targets& targets = rows.targets;
  const int by_target = targets.values
                            ? compare_bytes(targets.row(a), targets.row(b), targets.width)
                            : targets.label(a) - targets.label(b);
  if (by_target != 0) return by_target;
  if (!rows.sparse) {
    return compare_bytes(rows.inputs.row(a), rows.inputs.row(b), rows.inputs.cols());
  }
  const SparseMatrix in = rows.sparse_rows();
  const int64_t count = in.end(a) - in.begin(a);
  if (const int64_t other = in.end(b) - in.begin(b); count != other) return count < other ? -1 : 1;
  const int by_column = compare_bytes(in.columns + in.begin(a), in.columns + in.begin(b), count);
  if (by_column != 0) return by_column;
  return compare_bytes(in.values + in.begin(a), in.values + in.begin(b), count);
}

}  // namespace

double total_weight(const Batch& batch) {
  if (!batch.targets.row_weights && !batch.targets.class_weights) return batch.rows();
  double total = 0;
  for (int r = 0; r < batch.rows(); ++r) total += batch.targets.weight(r);
  return total;
}

ScikitLoss::ScikitLoss(LossType type, const Dataset& data) {
  if (data.has_labels()) return;
  factor_ = type == LossType::MSE ? data.outputs() / 2.0 : data.outputs();
  if (type == LossType::MSE) shown_divisor_ = data.outputs();
  if (type != LossType::POISSON) return;
  const Batch all = data.all();
  constants_.resize(data.stored_rows());
  for (int r = 0; r < all.rows(); ++r) {
    for (const float y : std::span(all.targets.row(r), data.outputs())) {
      if (y > 0) constants_[all.targets.position(r)] += y * std::log(y) - y;
    }
  }
}

double ScikitLoss::constants(const Batch& batch) const {
  double sum = 0;
  for (int r = 0; !constants_.empty() && r < batch.rows(); ++r) {
    sum += batch.targets.weight(r) * constants_[batch.targets.position(r)];
  }
  return sum;
}

double half_squared_weights(const Layer& network) {
  double sum = 0;
  network.for_each_parameter([&](const Parameter& parameter) {
    if (parameter.decays) sum += kernels::sum_of_squares({parameter.data(), parameter.size()});
  });
  return sum / 2;
}

double scikit_score(const Layer& network, LossType loss, const Dataset& data, int threads) {
  if (loss == LossType::CROSS_ENTROPY || loss == LossType::BINARY_CE) {
    const RightRows right;
    return score_rows(network, data, nullptr, threads, &right).loss;
  }
  const UnexplainedShare unexplained(data.all(), loss == LossType::POISSON);
  return 1.0 - score_rows(network, data, nullptr, threads, &unexplained).loss;
}

CanonicalRows::CanonicalRows(const Dataset& data) : weights_(data.stored_rows()) {
  const Batch all = data.all();
  std::vector<int> order(all.rows());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int row) { return all.targets.weight(row) == 0; });
  std::ranges::sort(order, [&](int a, int b) { return compare_rows(all, a, b) < 0; });
  std::vector<uint32_t> distinct;
  for (const int row : order) {
    if (distinct.empty() || compare_rows(all, static_cast<int>(distinct.back()), row) != 0) {
      distinct.push_back(row);
    }
    const float own =
        all.targets.row_weights ? all.targets.row_weights[all.targets.position(row)] : 1;
    weights_[all.targets.position(static_cast<int>(distinct.back()))] += own;
  }
  data_ = data.subset(distinct);
  data_.set_row_weights(weights_);
}

}  // namespace moonlet
