// Operators that mix the values of a row.

#include "moonlet/base/error.hpp"
#include "moonlet/formats/onnx/call.hpp"

namespace moonlet::onnx {
namespace {

using foreign::Numbers;
using foreign::Op;

/// alpha × A × B, of which one is the rows and the other the weights.
Value product(Call& call, bool transposes_a, bool transposes_b, double alpha, bool has_bias) {
  const bool rows_first = !call.is_constant(0);
  const Value& x = call.rows(rows_first ? 0 : 1, true);
  const Constant& weights = call.weights(rows_first ? 1 : 0);
  // W × xᵀ is the transpose of x × Wᵀ.
  const bool is_vector = !rows_first && x.dims.size() == 1;
  if (!is_vector && (x.transposed != (rows_first ? transposes_a : !transposes_b) ||
                     (!rows_first && x.dims.size() != 2))) {
    fail("it sums over rows, and an MLP treats each row alone");
  }
  const bool is_out_by_in = rows_first ? transposes_b : !transposes_a;
  call.require_row_axis(x, -1);
  if (weights.dims.size() > 2 || weights.dims.empty() ||
      (weights.dims.size() == 1 && !rows_first) ||
      (is_out_by_in ? weights.dims.back() : weights.dims.front()) != call.width(x)) {
    fail("its weights are no matrix for %d inputs", call.width(x));
  }
  std::vector<float> values =
      is_out_by_in ? foreign::transposed<double>(weights.numbers, weights.dims.front())
                   : std::vector<float>(weights.numbers.begin(), weights.numbers.end());
  for (float& value : values) value = static_cast<float>(value * alpha);
  call.spend(static_cast<double>(values.size()));

  Value result = call.resized(x, call.trace.dense(x.step, std::move(values), {}));
  result.transposed = !rows_first && !is_vector;
  if (weights.dims.size() == 1) result.dims.pop_back();
  if (!has_bias) return result;
  Numbers bias = call.per_column(result, call.weights(2));
  for (double& value : bias) value *= call.number("beta", 1);
  return result.with_step(call.trace.affine(result.step, {}, std::move(bias)));
}

Value gemm(Call& call) {
  if (call.value(0).dims.size() != 2 || call.value(1).dims.size() != 2) fail("it needs matrices");
  return product(call, call.integer("transA", 0) != 0, call.integer("transB", 0) != 0,
                 call.number("alpha", 1), call.has(2));
}

/// Throws unless the axes from `axis` on hold exactly one row.
void require_row_from(const Call& call, const Value& x, std::int64_t axis) {
  if (size_of(x.dims, axis_in(x.dims.size(), axis)) != call.width(x)) {
    fail("it works on axes that are not the %d values of one row", call.width(x));
  }
}

template <bool kTakesLog>
Value softmax(Call& call) {
  const Value& x = call.rows(0);
  if (call.opset >= 13) {
    call.require_row_axis(x, call.integer("axis", -1));
  } else {
    require_row_from(call, x, call.integer("axis", 1));
  }
  return x.with_step(kTakesLog ? call.trace.apply(Op::LOG_SOFTMAX, x.step)
                               : call.trace.activate(x.step, ActType::SOFTMAX));
}

template <bool kCenters>
Value layer_norm(Call& call) {
  const Value& x = call.rows(0);
  require_row_from(call, x, call.integer("axis", -1));
  const int plain = call.trace.norm(x.step, kCenters, call.number("epsilon", 1e-5));
  return x.with_step(
      call.trace.affine(plain, call.per_column(x, call.weights(1)),
                        call.has(2) ? call.per_column(x, call.weights(2)) : Numbers()));
}

Value batch_norm(Call& call) {
  const Value& x = call.rows(0);
  if (call.integer("training_mode", 0) != 0 || call.node.outputs.size() > 1) {
    fail("it is in training mode. Call eval() on the network before exporting it.");
  }
  if (x.dims.size() < 2) fail("its input has no axis of channels");
  const auto channels = [&](std::size_t input) {
    Constant constant = call.weights(input);
    constant.dims.resize(std::max(constant.dims.size(), x.dims.size() - 1), 1);
    return call.per_column(x, constant);
  };
  return x.with_step(call.trace.batch_norm(x.step, channels(1), channels(2), channels(3),
                                           channels(4), call.number("epsilon", 1e-5)));
}

Value dropout(Call& call) {
  if (call.has(2) && call.scalar(2) != 0) {
    fail("it is in training mode. Call eval() on the network before exporting it.");
  }
  return call.rows(0, true);
}

Value mean(Call& call) {
  const Value& x = call.rows(0);
  const Dims axes = call.integers("axes", 1);
  if (axes.size() != 1) fail("it must average along one axis, that of a row");
  call.require_row_axis(x, axes.front());
  Value result = call.resized(x, call.trace.add({Op::MEAN, {x.step}, 1}));
  if (call.integer("keepdims", 1) == 0) result.dims.pop_back();
  return result;
}

Value arg_max(Call& call) {
  Value label = call.rows(0);
  call.require_row_axis(label, call.integer("axis", 0));
  label.kind = Value::CLASS;
  label.constant = nullptr;
  return label;
}

constexpr Operator kOperators[] = {
    {"Gemm", gemm, "alpha beta transA transB"},
    {"MatMul", [](Call& call) { return product(call, false, false, 1, false); }},
    {"Softmax", softmax<false>, "axis"},
    {"LogSoftmax", softmax<true>, "axis"},
    {"LayerNormalization", layer_norm<true>, "axis epsilon stash_type"},
    {"RMSNormalization", layer_norm<false>, "axis epsilon stash_type"},
    {"BatchNormalization", batch_norm, "epsilon momentum spatial training_mode"},
    {"Dropout", dropout, "ratio seed"},
    {"ReduceMean", mean, "axes keepdims noop_with_empty_axes"},
    {"ArgMax", arg_max, "axis keepdims select_last_index"},
};

}  // namespace

std::span<const Operator> layer_operators() { return kOperators; }

}  // namespace moonlet::onnx
