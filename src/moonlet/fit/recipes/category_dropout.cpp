#include "moonlet/fit/recipes/category_dropout.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {
namespace {

/// Fewer categories than this are a closed set, such as sizes or weekdays.
constexpr std::size_t kFewestCategories = 8;
/// The more categories, the likelier a new one, and the less the network loses by each row's.
constexpr float kRatePerCategory = 0.001f;
constexpr float kHighestRate = 0.05f;

struct UnseenValue {
  float rate;
  std::vector<std::pair<int, float>> features;
};

class CategoryDropout final : public Layer {
 public:
  explicit CategoryDropout(std::vector<UnseenValue> columns) : columns_(std::move(columns)) {}

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override {
    kernels::copy(in, out);
    const Random random = context.random(*this);
    auto draw = static_cast<std::uint32_t>(context.first_row() * columns_.size());
    for (int r = 0; r < in.rows() && context.training(); ++r) {
      for (const UnseenValue& column : columns_) {
        if (random.uniform(draw++) >= column.rate) continue;
        for (const auto& [feature, value] : column.features) out.at(r, feature) = value;
      }
    }
  }
  /// It comes first, so nothing needs its gradient.
  void backward(const ConstMatrix& /*in*/, const ConstMatrix& /*out*/,
                const ConstMatrix& /*grad_out*/, const Matrix& /*grad_in*/,
                Context& /*context*/) override {}
  bool splits_rows() const override { return true; }

 private:
  std::vector<UnseenValue> columns_;
};

}  // namespace

std::unique_ptr<Layer> make_category_dropout(const Encoder& encoder) {
  std::vector<UnseenValue> columns;
  const std::vector<double> raw(encoder.raw_width(), -1);
  Tensor unseen(1, encoder.width());
  encoder.encode(raw.data(), unseen.view());
  for (std::size_t i = 0; i < encoder.columns().size(); ++i) {
    const std::size_t categories = encoder.columns()[i].categories.size();
    if (categories < kFewestCategories) continue;
    UnseenValue& value = columns.emplace_back(
        UnseenValue{std::min(kRatePerCategory * static_cast<float>(categories), kHighestRate), {}});
    for (const EncodingGraph::Node& node : encoder.graph().nodes()) {
      if (std::ranges::count(node.inputs, encoder.places()[i].first_raw) == 0) continue;
      for (int feature = node.first; feature < node.first + node.width(); ++feature) {
        value.features.emplace_back(feature, unseen.at(0, feature));
      }
    }
  }
  if (columns.empty()) return nullptr;
  return std::make_unique<CategoryDropout>(std::move(columns));
}

}  // namespace moonlet
