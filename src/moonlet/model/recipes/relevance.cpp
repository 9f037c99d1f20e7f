#include "moonlet/model/recipes/relevance.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "moonlet/kernels/affine.hpp"
#include "moonlet/kernels/dense.hpp"
#include "moonlet/kernels/norm.hpp"

namespace moonlet {
namespace {

/// A feature that explains nothing keeps this share of what chance explains.
constexpr float kFloor = 0.1f;

void standardize_columns(const Matrix& values) {
  const std::vector<float> zeros(values.cols());
  const std::vector<float> ones(values.cols(), 1);
  std::vector<float> means(values.cols());
  std::vector<float> variances(values.cols());
  kernels::column_moments(values, means.data(), variances.data());
  kernels::normalize_columns({means.data(), variances.data(), ones.data(), zeros.data(), 1e-6f},
                             values, values);
}

/// One standardised row for each output, with a value for each of `rows`.
Tensor targets_by_output(const Problem& problem, std::span<const std::uint32_t> rows) {
  Tensor targets(problem.outputs, std::ssize(rows));
  for (int r = 0; r < targets.cols(); ++r) {
    for (int k = 0; k < problem.outputs; ++k) {
      targets.at(k, r) = problem.task == Task::CLASSIFY
                             ? static_cast<float>(problem.labels[rows[r]] == k)
                             : problem.values[std::size_t{rows[r]} * problem.outputs + k];
    }
  }
  const std::vector<float> ones(targets.cols(), 1);
  kernels::normalize_rows({.scale = ones.data(), .epsilon = 1e-6f}, targets.view(), targets.view());
  return targets;
}

}  // namespace

void weigh_by_relevance(const Layer& features, const Problem& problem,
                        std::span<const std::uint32_t> rows, float power, std::span<float> scales) {
  const auto count = static_cast<int>(rows.size());
  const auto width = static_cast<int>(scales.size());
  Tensor values(count, width);
  features.predict(problem.inputs_of(rows), values.view(), 1);
  standardize_columns(values.view());
  Tensor products(problem.outputs, width);
  kernels::dense_forward({values.data(), nullptr, count, width},
                         targets_by_output(problem, rows).view(), products.view(), {}, 1);
  std::vector<float> factors(width);
  kernels::add_column_products(products.view(), products.view(), factors.data());

  // In these units, a feature that is unrelated to the targets has a mean square product of 1.
  const float chance = static_cast<float>(count) * static_cast<float>(problem.outputs);
  double mean_square = 0;
  for (float& factor : factors) {
    factor = std::pow(std::max(factor / chance - 1, 0.0f) + kFloor, power);
    mean_square += double{factor} * factor / width;
  }
  for (int i = 0; i < width; ++i)
    scales[i] *= factors[i] / static_cast<float>(std::sqrt(mean_square));
}

}  // namespace moonlet
