#include "moonlet/nn/embedding.hpp"

#include <algorithm>
#include <cstdio>
#include <numbers>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/affine.hpp"
#include "moonlet/nn/gather.hpp"

namespace moonlet {
namespace {

/// Floats count exactly up to here.
constexpr int kMostCategories = 1 << 24;

class FrequenciesAndPhases final : public Affine {
 public:
  FrequenciesAndPhases(int width, float spread) : Affine(width), spread_(spread) {}

 private:
  void initialize_parameter(const Parameter& parameter, Random random) const override {
    if (&parameter == &shift_) return fill_uniform(parameter, std::numbers::pi_v<float>, random);
    for (uint32_t i = 0; i < parameter.size(); ++i) {
      parameter.data()[i] = spread_ * random.normal(i);
    }
  }

  float spread_;
};

int total_categories(const std::vector<int>& categories, int features_per_column) {
  if (categories.empty() || features_per_column < 1) {
    fail("CategoryEmbedding: give it at least one column, and one feature for each");
  }
  int total = 0;
  for (const int count : categories) {
    if (count < 1 || count > kMostCategories - total) {
      fail("CategoryEmbedding: each column needs a category, and all together at most %d",
           kMostCategories);
    }
    total += count;
  }
  return total;
}

}  // namespace

NumberEmbedding::NumberEmbedding(int columns, int features_per_column, float frequency_spread) {
  if (columns < 1 || features_per_column < 1) {
    fail("NumberEmbedding: give it at least one column, and one feature for each");
  }
  add(new Gather(columns, {0, columns}, features_per_column));
  add(new FrequenciesAndPhases(columns * features_per_column, frequency_spread));
  add(new ActivationLayer(ActType::COS));
}

CategoryEmbedding::CategoryEmbedding(std::vector<int> categories, int features_per_column,
                                     float spread)
    : categories_(std::move(categories)),
      vectors_(this, "vectors", total_categories(categories_, features_per_column),
               features_per_column),
      spread_(spread) {}

template <class Visit>
void CategoryEmbedding::for_each_cell(const ConstMatrix& in, const Visit& visit) const {
  for (int r = 0; r < in.rows(); ++r) {
    int first_vector = 0;
    for (int c = 0; c < in.cols(); ++c) {
      const float value = in.at(r, c);
      const bool known = value >= 0 && value < static_cast<float>(categories_[c]) &&
                         value == static_cast<float>(static_cast<int>(value));
      visit(r, c * vectors_.cols(), known ? first_vector + static_cast<int>(value) : -1);
      first_vector += categories_[c];
    }
  }
}

void CategoryEmbedding::forward(const ConstMatrix& in, const Matrix& out,
                                Context& /*context*/) const {
  const Matrix vectors = vectors_.values();
  for_each_cell(in, [&](int row, int first, int vector) {
    if (vector < 0) {
      std::fill_n(out.row(row) + first, vectors.cols(), 0.0f);
    } else {
      std::copy_n(vectors.row(vector), vectors.cols(), out.row(row) + first);
    }
  });
}

void CategoryEmbedding::backward(const ConstMatrix& in, const ConstMatrix& /*out*/,
                                 const ConstMatrix& grad_out, const Matrix& grad_in,
                                 Context& context) {
  const Matrix gradient = context.gradient(vectors_);
  for_each_cell(in, [&](int row, int first, int vector) {
    if (vector < 0) return;
    const float* from = grad_out.row(row) + first;
    float* to = gradient.row(vector);
    for (int i = 0; i < gradient.cols(); ++i) to[i] += from[i];
  });
  if (context.discards(grad_in)) return;
  for (int r = 0; r < grad_in.rows(); ++r) std::fill_n(grad_in.row(r), grad_in.cols(), 0.0f);
}

void CategoryEmbedding::initialize_parameter(const Parameter& parameter, Random random) const {
  fill_uniform(parameter, spread_ * std::numbers::sqrt3_v<float>, random);
}

void CategoryEmbedding::print_detail(std::span<char> text) const {
  std::snprintf(text.data(), text.size(), "%d -> %d", in_width(), out_width(in_width()));
}

}  // namespace moonlet
