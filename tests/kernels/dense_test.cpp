#include "moonlet/kernels/dense.hpp"

#include <gtest/gtest.h>

#include <deque>

#include "moonlet/base/buffer.hpp"
#include "moonlet/base/rounding.hpp"
#include "moonlet/kernels/portable/row.hpp"
#include "tests/kernels/reference.hpp"
#include "tests/support/targets.hpp"

namespace moonlet::test {
namespace {

using kernels::Sink;
using kernels::Slopes;

struct Shape {
  int rows;
  int inputs;
  int outputs;
};

/// Each crosses a limit of blocking, packing or threading.
constexpr Shape kLargeShapes[] = {{1, 1100, 130}, {1, 40, 4099},   {3, 70, 2051},  {7, 1301, 67},
                                  {2, 2100, 3},   {1100, 19, 35},  {131, 261, 97}, {530, 70, 10},
                                  {300, 130, 1},  {20, 515, 270},  {64, 128, 128}, {40, 790, 128},
                                  {33, 200, 300}, {300, 140, 400}, {9, 1300, 150}, {100, 400, 420},
                                  {3, 523, 1031}, {1, 1030, 515}};

/// Sizes on both sides of every vector width and tile height.
std::vector<Shape> small_shapes() {
  constexpr int kSizes[] = {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 48, 63, 65, 81};
  std::vector<Shape> shapes;
  for (const int outputs : kSizes) {
    for (const int rows : {1, 2, 3, 4, 5, 6, 7, 8, 11, 13, 17, 29}) {
      shapes.push_back({rows, kSizes[Random(1).bits(shapes.size()) % std::size(kSizes)], outputs});
    }
  }
  return shapes;
}

/// A shape, and a seeded choice of everything else.
class Case {
 public:
  Case(Shape shape, uint64_t seed) : shape_(shape), random_(seed) {}

  template <class Option, size_t kCount>
  Option choose(const Option (&options)[kCount]) {
    return options[random_.bits(draws_++) % kCount];
  }
  bool usually() { return choose({true, true, true, false}); }
  testing::Message name() const {
    return testing::Message() << shape_.rows << " rows, " << shape_.inputs << " -> "
                              << shape_.outputs << ", key " << random_.key();
  }

 private:
  Shape shape_;
  Random random_;
  uint32_t draws_ = 0;
};

/// The table of `term(row, col, k)` summed over k.
class Product {
 public:
  template <class Term>
  Product(int rows, int cols, int depth, const Term& term) : cols_(cols) {
    for (int r = 0; r < rows; ++r) {
      for (int c = 0; c < cols; ++c) {
        Sum sum;
        for (int k = 0; k < depth; ++k) sum.add(term(r, c, k));
        sums_.push_back(sum.result());
      }
    }
  }
  Expected operator()(int r, int c) const { return sums_[r * cols_ + c]; }

 private:
  int cols_;
  std::vector<Expected> sums_;
};

float weight_limit(int inputs) { return 2 / std::sqrt(static_cast<float>(inputs)); }

void check_forward(Shape shape, uint64_t seed, bool half_zeros = false, bool learning = false) {
  Case options(shape, seed);
  SCOPED_TRACE(options.name());
  Input in(shape.rows, shape.inputs, options.choose(kLayouts), 1);
  if (half_zeros) in.zero_negatives();
  const Input weights(shape.inputs, shape.outputs, Layout::PACKED, 2, weight_limit(shape.inputs));
  const Input bias(1, shape.outputs, Layout::PACKED, 3);
  const ActType type =
      options.choose({ActType::LINEAR, ActType::RELU, options.choose(kElementwise)});
  const kernels::DenseLayer layer{weights.view().data(),
                                  options.usually() ? bias.view().data() : nullptr,
                                  shape.inputs,
                                  shape.outputs,
                                  type,
                                  learning};
  const Layout out_layout = options.choose(kLayouts);
  const Layout slopes_layout = options.choose(kLayouts);
  const bool wants_slopes = options.choose({false, true});
  const Product sums(shape.rows, shape.outputs, shape.inputs + 1, [&](int r, int c, int k) {
    if (k < shape.inputs) return in.at(r, k) * weights.at(k, c);
    return layer.bias ? bias.at(0, c) : 0;
  });

  on_every_target([&] {
    SCOPED_TRACE(name_of(type));
    const Output out(shape.rows, shape.outputs, out_layout);
    const Output slopes(shape.rows, shape.outputs, slopes_layout);
    const Matrix wanted_slopes = wants_slopes ? slopes.view() : Matrix();
    kernels::dense_forward(layer, in.view(), out.view(), wanted_slopes, 1);
    EXPECT_TRUE(out.matches([&](int r, int c) { return activated(type, sums(r, c)); }));
    for (const int threads : {2, 5}) {
      const Output again(shape.rows, shape.outputs, out_layout);
      kernels::dense_forward(layer, in.view(), again.view(), wanted_slopes, threads);
      EXPECT_TRUE(same_bytes(again.with_guards(), out.with_guards())) << threads << " threads";
    }
    if (!wants_slopes) return;
    EXPECT_TRUE(slopes.matches([&](int r, int c) { return activated_slope(type, sums(r, c)); }));
  });
}

void check_backward(Shape shape, uint64_t seed, Sink::Mode mode, bool half_zeros = false) {
  Case options(shape, seed);
  SCOPED_TRACE(options.name() << ", sink mode " << int{mode});
  Input in(shape.rows, shape.inputs, options.choose(kLayouts), 1);
  if (half_zeros) in.zero_negatives();
  const Input weights(shape.inputs, shape.outputs, Layout::PACKED, 2);
  const Input bias(1, shape.outputs, Layout::PACKED, 3);
  Input delta(shape.rows, shape.outputs, options.choose(kLayouts), 4);
  if (half_zeros) delta.zero_negatives();
  // Slopes come from a forward pass's outputs, whose rows are never picked.
  const Input stored(shape.rows, shape.inputs, options.choose({Layout::PACKED, Layout::STRIDED}),
                     5);
  const Slopes slopes = options.choose({Slopes{}, Slopes{Slopes::RELU_OUTPUT, stored.view()},
                                        Slopes{Slopes::STORED, stored.view()}});
  const kernels::UpdateRule rule = options.choose(kRules);
  const Sink::Mode bias_mode = options.choose({mode, mode, Sink::DISCARD, Sink::ADD});
  const Layout grad_layout = options.choose(kLayouts);
  const bool wants_input = options.usually();

  const Product weight_gradient(shape.inputs, shape.outputs, shape.rows,
                                [&](int i, int o, int r) { return in.at(r, i) * delta.at(r, o); });
  const Product bias_gradient(1, shape.outputs, shape.rows,
                              [&](int, int o, int r) { return delta.at(r, o); });
  const Product input_gradient(shape.rows, shape.inputs, shape.outputs, [&](int r, int i, int o) {
    const double term = delta.at(r, o) * weights.at(i, o);
    if (slopes.kind == Slopes::STORED) return term * stored.at(r, i);
    return slopes.kind == Slopes::ONE || stored.at(r, i) > 0 ? term : 0;
  });

  const auto run = [&](int threads) {
    const Trained w(weights.view());
    const Trained b(bias.view());
    const Output grad_in(shape.rows, shape.inputs, grad_layout);
    const Sink weight_sink = w.sink(mode, rule);
    const Sink bias_sink = b.sink(bias_mode, rule);
    kernels::dense_backward({w.weights().data(), b.weights().data(), shape.inputs, shape.outputs},
                            in.view(), delta.view(), wants_input ? grad_in.view() : Matrix(),
                            slopes, weight_sink, bias_sink, threads);
    if (threads == 1) {
      w.expect_received(weight_sink, weight_gradient);
      b.expect_received(bias_sink, bias_gradient);
    }
    std::vector<float> results;
    if (wants_input) {
      EXPECT_TRUE(grad_in.matches(input_gradient));
      results = copy_of(grad_in.with_guards());
    }
    const auto append = [&](const Sink& sink, int count) {
      const float* values = sink.mode == Sink::UPDATE ? sink.state.weights : sink.gradient;
      results.insert(results.end(), values, values + count);
    };
    append(weight_sink, shape.inputs * shape.outputs);
    append(bias_sink, shape.outputs);
    return results;
  };
  on_every_target([&] {
    const std::vector<float> alone = run(1);
    for (const int threads : {2, 5}) {
      EXPECT_TRUE(same_bytes(run(threads), alone)) << threads << " threads";
    }
  });
}

TEST(DenseForward, MatchesDoublePrecisionOnOddShapes) {
  uint64_t seed = 0;
  for (const Shape shape : small_shapes()) {
    check_forward(shape, ++seed);
    if (HasFailure()) return;
  }
}

TEST(DenseForward, MatchesDoublePrecisionAcrossBlocksAndThreads) {
  uint64_t seed = 0;
  for (const Shape shape : kLargeShapes) {
    check_forward(shape, ++seed);
    check_forward(shape, ++seed, /*half_zeros=*/true, /*learning=*/true);
  }
}

TEST(DenseBackward, MatchesDoublePrecisionOnOddShapes) {
  uint64_t seed = 0;
  for (const Shape shape : small_shapes()) {
    const Sink::Mode mode =
        Case(shape, ~++seed)
            .choose({Sink::DISCARD, Sink::STORE, Sink::ADD, Sink::UPDATE, Sink::UPDATE});
    check_backward(shape, seed, mode);
    if (HasFailure()) return;
  }
}

TEST(DenseBackward, MatchesDoublePrecisionAcrossBlocksAndThreads) {
  uint64_t seed = 0;
  bool adds = false;
  for (const Shape shape : kLargeShapes) {
    adds = !adds;
    check_backward(shape, ++seed, Sink::UPDATE, adds);
    check_backward(shape, ++seed, adds ? Sink::ADD : Sink::STORE, !adds);
  }
}

#if MOONLET_PORTABLE
TEST(RowUpdate, WritesOneRowsGradientOverItsInput) {
  const Input in(1, 9, Layout::PACKED, 1);
  const Input weights(9, 5, Layout::PACKED, 2);
  const Input delta(1, 5, Layout::PACKED, 3);
  const Output row(in.view());
  const Trained w(weights.view());
  const Sink sink = w.sink(Sink::UPDATE, kRules[4]);
  float* values = row.view().data();
  kernels::row_update({values, delta.view().data(), 9, 5, values, nullptr, true}, sink.rule,
                      sink.state);
  w.expect_received(
      sink, Product(9, 5, 1, [&](int i, int o, int) { return in.at(0, i) * delta.at(0, o); }));
  EXPECT_TRUE(row.matches(Product(1, 9, 5, [&](int, int i, int o) {
    return in.at(0, i) > 0 ? delta.at(0, o) * weights.at(i, o) : 0;
  })));
}
#else
void check_chain(const std::vector<int>& widths, ActType hidden, bool use_bias) {
  SCOPED_TRACE(testing::PrintToString(widths) + name_of(hidden));
  const Input in(1, widths[0], Layout::PACKED, 1);
  std::deque<Input> tensors;
  std::vector<kernels::DenseLayer> layers;
  std::vector<Expected> values(widths[0]);
  for (int i = 0; i < widths[0]; ++i) values[i].value = in.at(0, i);
  for (size_t l = 1; l < widths.size(); ++l) {
    const int inputs = widths[l - 1];
    const Input& weights =
        tensors.emplace_back(inputs, widths[l], Layout::PACKED, l, weight_limit(inputs) / 2);
    const Input& bias = tensors.emplace_back(1, widths[l], Layout::PACKED, l + 50);
    layers.push_back({weights.view().data(), use_bias ? bias.view().data() : nullptr, inputs,
                      widths[l], hidden});
    std::vector<Expected> next;
    for (int o = 0; o < widths[l]; ++o) {
      Sum sum;
      sum.add(use_bias ? bias.at(0, o) : 0);
      double inherited = 0;
      for (int i = 0; i < inputs; ++i) {
        sum.add(values[i].value * weights.at(i, o));
        inherited = std::hypot(inherited, values[i].tolerance * weights.at(i, o));
      }
      next.push_back(activated(hidden, {sum.result().value, sum.result().tolerance + inherited}));
    }
    values = next;
  }
  const size_t room =
      round_up<size_t>(*std::max_element(widths.begin() + 1, widths.end()), kAlignedFloats);
  on_every_target([&] {
    const Output out(1, widths.back());
    const Buffer front(room);
    const Buffer back(room);
    std::ranges::fill(front.span(), NAN);
    std::ranges::fill(back.span(), NAN);
    kernels::dense_chain(layers, in.view().data(), out.data(), front.data(), back.data());
    EXPECT_TRUE(out.matches([&](int, int c) { return values[c]; }));
  });
}

TEST(DenseChain, MatchesDoublePrecision) {
  for (const ActType type : kElementwise) check_chain({4, 16, 7, 3}, type, true);
  for (const Shape shape : small_shapes()) {
    check_chain({shape.inputs, shape.outputs, shape.rows}, ActType::RELU, shape.rows % 3 != 0);
    if (HasFailure()) return;
  }
  for (const int outputs : {1, 2, 4, 8}) {
    check_chain({300, 200, 128, 48, outputs}, ActType::RELU, true);
  }
  check_chain({5, 1}, ActType::SIGMOID, false);
  check_chain({784, 129, 300, 10}, ActType::TANH, true);
}
#endif

}  // namespace
}  // namespace moonlet::test
