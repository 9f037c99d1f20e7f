#include "moonlet/fit/recipes/whitening.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace moonlet {
namespace {

/// Added to each correlation's diagonal. It bounds the gain at 100, which keeps rounding small.
constexpr double kRidge = 1e-4;
/// A column that the others determine leaves less than this. Nothing would train the weights on its
/// output, which a gap or a rounded value in a later row would then set off.
constexpr double kSmallestVariance = 2 * kRidge;
/// A row whose standardised values have a larger mean square counts for less.
constexpr double kOutlyingSquare = 4;

using Square = std::vector<std::vector<double>>;

struct Moments {
  std::vector<double> means;
  std::vector<double> deviations;
};

Moments moments_of(const ConstMatrix& sample, const std::vector<double>& weights) {
  const double total = std::reduce(weights.begin(), weights.end());
  Moments moments;
  for (int c = 0; c < sample.cols(); ++c) {
    double mean = 0;
    double variance = 0;
    for (int r = 0; r < sample.rows(); ++r) mean += weights[r] / total * sample.at(r, c);
    for (int r = 0; r < sample.rows(); ++r) {
      variance += weights[r] / total * (sample.at(r, c) - mean) * (sample.at(r, c) - mean);
    }
    moments.means.push_back(mean);
    moments.deviations.push_back(std::max(std::sqrt(variance), 1e-6));
  }
  return moments;
}

std::vector<double> standardized(const float* row, const Moments& moments) {
  std::vector<double> z(moments.means.size());
  for (std::size_t c = 0; c < z.size(); ++c) {
    z[c] = (row[c] - moments.means[c]) / moments.deviations[c];
  }
  return z;
}

double dot(const std::vector<double>& a, const std::vector<double>& b, std::size_t count) {
  return std::transform_reduce(a.data(), a.data() + count, b.data(), 0.0);
}

/// The lower triangle.
Square correlations(const ConstMatrix& sample, const std::vector<double>& weights,
                    const Moments& moments) {
  const double total = std::reduce(weights.begin(), weights.end());
  const std::size_t size = sample.cols();
  Square columns(size, std::vector<double>(sample.rows()));
  for (int r = 0; r < sample.rows(); ++r) {
    const std::vector<double> z = standardized(sample.row(r), moments);
    const double root = std::sqrt(weights[r] / total);
    for (std::size_t c = 0; c < size; ++c) columns[c][r] = z[c] * root;
  }
  Square result(size, std::vector<double>(size));
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) result[i][j] = dot(columns[i], columns[j], sample.rows());
  }
  return result;
}

/// The inverse of the Cholesky factor of `matrix` plus the ridge.
Square inverse_factor(Square matrix) {
  const std::size_t size = matrix.size();
  Square inverse(size, std::vector<double>(size));
  for (std::size_t i = 0; i < size; ++i) {
    std::vector<double>& row = matrix[i];
    inverse[i][i] = 1;
    for (std::size_t j = 0; j < i; ++j) {
      row[j] = (row[j] - dot(row, matrix[j], j)) / matrix[j][j];
      for (std::size_t k = 0; k <= j; ++k) inverse[i][k] -= row[j] * inverse[j][k];
    }
    row[i] = std::sqrt(std::max(row[i] - dot(row, row, i), 0.0) + kRidge);
    for (double& value : inverse[i]) value /= row[i];
  }
  return inverse;
}

}  // namespace

std::unique_ptr<Dense> make_whitening(const ConstMatrix& sample) {
  const int size = sample.cols();
  std::vector<double> weights(sample.rows(), 1.0);
  Moments moments = moments_of(sample, weights);
  for (int r = 0; r < sample.rows(); ++r) {
    const std::vector<double> z = standardized(sample.row(r), moments);
    weights[r] = 1 / std::max(1.0, dot(z, z, size) / size / kOutlyingSquare);
  }
  moments = moments_of(sample, weights);
  const Square inverse = inverse_factor(correlations(sample, weights, moments));

  // The ridge leaves some outputs with less than unit variance, which this makes up for on average.
  double lost = 0;
  for (const std::vector<double>& row : inverse) lost += kRidge * dot(row, row, size) / size;
  const double gain = 1 / std::sqrt(std::max(1 - lost, 0.1));

  auto layer = std::make_unique<Dense>(size, size);
  const Matrix matrix = layer->weights();
  for (int out = 0; out < size; ++out) {
    const bool is_redundant =
        1 - kRidge * dot(inverse[out], inverse[out], size) < kSmallestVariance;
    const double factor = is_redundant ? 0 : gain;
    double bias = 0;
    for (int in = 0; in < size; ++in) {
      matrix.at(in, out) = static_cast<float>(factor * inverse[out][in] / moments.deviations[in]);
      bias -= matrix.at(in, out) * moments.means[in];
    }
    layer->bias().at(0, out) = static_cast<float>(bias);
  }
  layer->freeze();
  return layer;
}

}  // namespace moonlet
