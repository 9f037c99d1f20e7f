// Operators that work value by value, on constants or on rows.

#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/foreign/formulas.hpp"
#include "moonlet/formats/onnx/call.hpp"

namespace moonlet::onnx {
namespace {

using foreign::Numbers;
using foreign::Op;

Value fold(Call& call, double (*combine)(double, double)) {
  const Constant& a = call.constant(0);
  const Constant& b = call.constant(call.has(1) ? 1 : 0);
  if (a.numbers.empty() || b.numbers.empty() ||
      (a.dims != b.dims && a.numbers.size() > 1 && b.numbers.size() > 1)) {
    fail("its constants must have one shape, or one must be a single number");
  }
  Constant result{a.type, a.numbers.size() > 1 ? a.dims : b.dims};
  const std::size_t rank = std::max(a.dims.size(), b.dims.size());
  result.dims.insert(result.dims.begin(), rank - result.dims.size(), 1);
  result.from_shape = a.from_shape || b.from_shape;
  for (std::size_t i = 0; i < std::max(a.numbers.size(), b.numbers.size()); ++i) {
    const double value = combine(a.numbers[i % a.numbers.size()], b.numbers[i % b.numbers.size()]);
    result.numbers.push_back(is_real(a.type) ? value : std::trunc(value));
  }
  return Value::of(std::move(result));
}

bool all_constant(const Call& call) {
  return call.is_constant(0) && (!call.has(1) || call.is_constant(1));
}

const Value& real_rows(const Call& call, std::size_t input) {
  const Value& rows = call.rows(input, true);
  if (!is_real(rows.type)) fail("it works on whole numbers or text, and a network on floats");
  return rows;
}

/// The shape of the result, for rows that are alike or of which one is a single column.
const Value& wider(const Call& call) {
  const Value& a = real_rows(call, 0);
  const Value& b = real_rows(call, 1);
  const Value& wide = call.width(a) >= call.width(b) ? a : b;
  const Value& other = &wide == &a ? b : a;
  Dims dims = wide.dims;
  if (call.width(other) == 1 && !dims.empty() && dims.back() == call.width(wide)) dims.back() = 1;
  if (other.dims != dims || a.transposed != b.transposed) fail("its inputs differ in shape");
  return wide;
}

/// An operation of two inputs. The second may first be negated or inverted.
struct Binary {
  double (*on_constants)(double, double);
  bool multiplies;
  bool inverts;
};

Value run_binary(Call& call, const Binary& binary) {
  if (call.inputs.size() != 2) fail("it needs two inputs");
  if (all_constant(call)) return fold(call, binary.on_constants);
  foreign::Trace& trace = call.trace;
  const auto step_of = [&](std::size_t input) {
    const int step = real_rows(call, input).step;
    if (input == 0 || !binary.inverts) return step;
    return binary.multiplies ? trace.power(step, -1) : trace.affine(step, {-1});
  };
  if (!call.is_constant(0) && !call.is_constant(1)) {
    const int a = step_of(0), b = step_of(1);
    return wider(call).with_step(binary.multiplies ? trace.product(a, b) : trace.sum(a, b));
  }
  const std::size_t own = call.is_constant(0) ? 1 : 0;
  const Constant& constant = call.weights(1 - own);
  // One value of a row, such as its mean, is repeated to meet a constant for each column.
  if (const Value& x = real_rows(call, own); call.width(x) == 1 && constant.numbers.size() > 1 &&
                                             constant.dims.back() > 1 && !x.transposed) {
    const Value repeated =
        call.resized(x, trace.gather(x.step, std::vector<int>(constant.dims.back())));
    Call wide{call.node, call.inputs, call.opset, trace, call.allowance};
    wide.inputs[own] = &repeated;
    return run_binary(wide, binary);
  }
  Numbers numbers = call.per_column(real_rows(call, own), constant);
  if (own == 0 && binary.inverts) {
    for (double& number : numbers) number = binary.multiplies ? 1 / number : -number;
  }
  Value result = call.value(own).with_step(
      binary.multiplies ? trace.affine(step_of(own), std::move(numbers))
                        : trace.affine(step_of(own), {}, std::move(numbers)));
  if (constant.dims.size() > result.dims.size()) {
    if (result.transposed) fail("its input is transposed");
    result.dims.insert(result.dims.begin(), constant.dims.size() - result.dims.size(), 1);
  }
  return result;
}

Value add(Call& call) {
  return run_binary(call, {[](double a, double b) { return a + b; }, false, false});
}
Value subtract(Call& call) {
  return run_binary(call, {[](double a, double b) { return a - b; }, false, true});
}
Value multiply(Call& call) {
  return run_binary(call, {[](double a, double b) { return a * b; }, true, false});
}
Value divide(Call& call) {
  return run_binary(call, {[](double a, double b) { return a / b; }, true, true});
}

Value sum(Call& call) {
  Value total = call.value(0);
  for (std::size_t i = 1; i < call.inputs.size(); ++i) {
    Call pair{call.node, {&total, &call.value(i)}, call.opset, call.trace, call.allowance};
    total = add(pair);
  }
  return total;
}

template <class Apply>
Value on_rows(Call& call, const Apply& apply) {
  const Value& x = real_rows(call, 0);
  return x.with_step(apply(call.trace, x.step));
}

template <ActType kFunction>
Value activate(Call& call) {
  return on_rows(call, [](auto& trace, int x) { return trace.activate(x, kFunction); });
}

template <int (foreign::Trace::*kMethod)(int)>
Value apply(Call& call) {
  return on_rows(call, [](auto& trace, int x) { return (trace.*kMethod)(x); });
}

Value raise(Call& call, double exponent) {
  return on_rows(call, [&](auto& trace, int x) { return trace.power(x, exponent); });
}

Value power(Call& call) {
  if (all_constant(call)) return fold(call, [](double a, double b) { return std::pow(a, b); });
  return raise(call, call.scalar(1));
}

Value square_root(Call& call) {
  if (call.is_constant(0)) return fold(call, [](double a, double) { return std::sqrt(a); });
  return raise(call, 0.5);
}

Value reciprocal(Call& call) {
  if (call.is_constant(0)) return fold(call, [](double a, double) { return 1 / a; });
  return raise(call, -1);
}

Value negate(Call& call) {
  if (call.is_constant(0)) return fold(call, [](double a, double) { return -a; });
  return on_rows(call, [](auto& trace, int x) { return trace.affine(x, {-1}); });
}

Value erf(Call& call) {
  return on_rows(call, [](auto& trace, int x) { return trace.apply(Op::ERF, x); });
}

/// No part of the standard, but Keras writes GELU with it.
Value erfc(Call& call) {
  return on_rows(
      call, [](auto& trace, int x) { return trace.affine(trace.apply(Op::ERF, x), {-1}, {1}); });
}

Value gelu(Call& call) {
  const Constant* form = call.attribute("approximate");
  if (!form || form->texts == std::vector<std::string>{"none"}) {
    return activate<ActType::GELU>(call);
  }
  if (form->texts != std::vector<std::string>{"tanh"}) fail("its approximation is unknown");
  return activate<ActType::GELU_TANH>(call);
}

Value leak(Call& call, const Numbers& slopes) {
  return on_rows(call, [&](auto& trace, int x) { return trace.leaky_relu(x, slopes); });
}

Value elu(Call& call) {
  return on_rows(call, [&](auto& trace, int x) { return trace.elu(x, call.number("alpha", 1)); });
}

Value selu(Call& call) {
  return on_rows(call, [&](auto& trace, int x) {
    return trace.affine(trace.elu(x, call.number("alpha", foreign::kSeluAlpha)),
                        {call.number("gamma", foreign::kSeluScale)});
  });
}

Value celu(Call& call) {
  return on_rows(call, [&](auto& trace, int x) { return trace.celu(x, call.number("alpha", 1)); });
}

Value swish(Call& call) {
  return on_rows(call, [&](auto& trace, int x) {
    return trace.product(
        x, trace.activate(trace.affine(x, {call.number("alpha", 1)}), ActType::SIGMOID));
  });
}

Value hard_sigmoid(Call& call) {
  return on_rows(call, [&](auto& trace, int x) {
    return trace.hard_sigmoid(x, call.number("alpha", 0.2), call.number("beta", 0.5));
  });
}

Value clip(Call& call) {
  const double low = call.has(1) ? call.scalar(1) : call.number("min", -HUGE_VAL);
  const double high = call.has(2) ? call.scalar(2) : call.number("max", HUGE_VAL);
  return on_rows(call, [&](auto& trace, int x) { return trace.clip(x, low, high); });
}

template <bool kIsMax>
Value bound(Call& call) {
  if (call.inputs.size() != 2) fail("it needs two inputs");
  const std::size_t own = call.is_constant(0) ? 1 : 0;
  const Value& x = real_rows(call, own);
  const double limit = call.scalar(1 - own);
  call.per_column(x, call.weights(1 - own));
  return x.with_step(
      call.trace.clip(x.step, kIsMax ? limit : -HUGE_VAL, kIsMax ? HUGE_VAL : limit));
}

Value greater(Call& call) {
  Value above = call.rows(0);
  above.kind = Value::ABOVE;
  above.threshold = call.scalar(1);
  return above;
}

/// Only as part of softplus, a leaky ReLU or an imputer of text.
Value where(Call& call) {
  const Value& condition = call.value(0);
  if (condition.text_test && condition.text_test->first == call.rows(2).step &&
      call.constant(1).texts.size() == 1) {
    const auto& [column, gap] = *condition.text_test;
    return call.rows(2).with_step(call.trace.add({.op = Op::FILL_TEXT,
                                                  .inputs = {column},
                                                  .width = 1,
                                                  .categories = {gap, call.constant(1).texts[0]}}));
  }
  const foreign::Trace& trace = call.trace;
  const Value& shape =
      wider({call.node, {&call.rows(1), &call.rows(2)}, 0, call.trace, call.allowance});
  const int above = call.rows(1).step, below = call.rows(2).step;
  if (condition.kind == Value::ABOVE && condition.dims == shape.dims) {
    const auto slope = factor_between(trace, below, above);
    if (condition.step == above && condition.threshold == 0 && slope) {
      return shape.with_step(call.trace.leaky_relu(above, {*slope}));
    }
    const int inner = trace[below].op == Op::AFFINE ? trace[below].inputs.front() : below;
    const double gain = factor_between(trace, condition.step, above).value_or(0) *
                        factor_between(trace, below, inner).value_or(0);
    if (trace[inner].is(ActType::SOFTPLUS) && trace[inner].inputs.front() == condition.step &&
        condition.threshold >= foreign::kSoftplusIsLinear && std::abs(gain - 1) < 1e-6) {
      return shape.with_step(below);
    }
  }
  fail("this can be imported only as part of a softplus, a leaky ReLU or an imputer");
}

constexpr Operator kOperators[] = {
    {"Add", add},
    {"Sub", subtract},
    {"Mul", multiply},
    {"Div", divide},
    {"Sum", sum},
    {"Neg", negate},
    {"Pow", power},
    {"Sqrt", square_root},
    {"Reciprocal", reciprocal},
    {"Erf", erf},
    {"Erfc", erfc},
    {"Log", apply<&foreign::Trace::log>},
    {"Exp", activate<ActType::EXP>},
    {"Cos", activate<ActType::COS>},
    {"Relu", activate<ActType::RELU>},
    {"Sigmoid", activate<ActType::SIGMOID>},
    {"Tanh", activate<ActType::TANH>},
    {"Softplus", activate<ActType::SOFTPLUS>},
    {"Gelu", gelu, "approximate"},
    {"Swish", swish, "alpha"},
    {"Mish", apply<&foreign::Trace::mish>},
    {"LeakyRelu", [](Call& call) { return leak(call, {call.number("alpha", 0.01)}); }, "alpha"},
    {"PRelu",
     [](Call& call) { return leak(call, call.per_column(call.rows(0), call.weights(1))); }},
    {"Abs", [](Call& call) { return leak(call, {-1}); }},
    {"Elu", elu, "alpha"},
    {"Selu", selu, "alpha gamma"},
    {"Celu", celu, "alpha"},
    {"HardSigmoid", hard_sigmoid, "alpha beta"},
    {"HardSwish", apply<&foreign::Trace::hard_swish>},
    {"Clip", clip, "min max"},
    {"Max", bound<true>},
    {"Min", bound<false>},
    {"Greater", greater},
    {"Where", where},
};

}  // namespace

std::span<const Operator> arithmetic_operators() { return kOperators; }

}  // namespace moonlet::onnx
