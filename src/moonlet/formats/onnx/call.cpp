#include "moonlet/formats/onnx/call.hpp"

#include <algorithm>
#include <cmath>

#include "moonlet/base/error.hpp"
#include "moonlet/io/number_text.hpp"

namespace moonlet::onnx {
namespace {

/// Slices end at the largest integer, which a double rounds up.
std::int64_t integer_of(double value) {
  if (std::isnan(value)) fail("it has NaN where a whole number belongs");
  return static_cast<std::int64_t>(std::clamp(value, -0x1p60, 0x1p60));
}

}  // namespace

Value Value::of(Constant constant) {
  const Element type = constant.type;
  Dims dims = constant.dims;
  return {CONSTANT, std::make_shared<const Constant>(std::move(constant)), 0, std::move(dims),
          type};
}

Value Value::with_step(int other) const { return {ROWS, {}, other, dims, type, transposed}; }

const Value& Call::value(std::size_t input) const {
  if (!has(input)) fail("it lacks input %zu", input + 1);
  return *inputs[input];
}

const Constant& Call::constant(std::size_t input) const {
  if (!is_constant(input)) fail("its input %zu must be a constant", input + 1);
  return *value(input).constant;
}

const Constant& Call::weights(std::size_t input) const {
  const Constant& found = constant(input);
  if (found.from_shape) fail("its input %zu comes from a shape, not from weights", input + 1);
  if (found.numbers.empty()) fail("its input %zu holds no numbers", input + 1);
  return found;
}

double Call::scalar(std::size_t input) const {
  const std::vector<double>& numbers = weights(input).numbers;
  if (std::ranges::count(numbers, numbers.front()) != std::ssize(numbers)) {
    fail("its input %zu must be one number", input + 1);
  }
  return numbers.front();
}

const Value& Call::rows(std::size_t input, bool may_be_transposed) const {
  const Value& found = value(input);
  if (found.kind != Value::ROWS) fail("its input %zu must be the rows' values", input + 1);
  if (found.transposed && !may_be_transposed) fail("its input %zu is transposed", input + 1);
  return found;
}

const Constant* Call::attribute(std::string_view name) const {
  const auto found = node.attributes.find(name);
  return found == node.attributes.end() ? nullptr : &found->second;
}

double Call::number(std::string_view name, std::optional<double> otherwise) const {
  const Constant* found = attribute(name);
  if (found ? found->numbers.size() != 1 : !otherwise) {
    throw Error("its attribute " + std::string(name) + " must be one number");
  }
  return found ? found->numbers.front() : *otherwise;
}

std::int64_t Call::integer(std::string_view name, std::optional<double> otherwise) const {
  return integer_of(number(name, otherwise));
}

Dims Call::integers(std::string_view name, std::size_t input) const {
  if (has(input)) return integers_of(constant(input));
  return attribute(name) ? integers_of(*attribute(name)) : Dims();
}

void Call::require_row_axis(const Value& rows, std::int64_t axis) const {
  const std::size_t place = axis_in(rows.dims.size(), axis);
  if (rows.dims[place] != width(rows) || size_of(rows.dims, place + 1) != 1) {
    fail("it works along an axis that is not the %d values of one row", width(rows));
  }
}

foreign::Numbers Call::per_column(const Value& rows, const Constant& constant) const {
  if (constant.numbers.size() == 1) return constant.numbers;
  Dims dims = constant.dims;
  if (dims.size() < rows.dims.size()) dims.insert(dims.begin(), rows.dims.size() - dims.size(), 1);
  if (rows.transposed) std::ranges::reverse(dims);
  // Strides of 0 repeat the constant along an axis.
  Dims strides(rows.dims.size());
  std::int64_t inner = 1, stride = 1;
  for (std::size_t back = 1; back <= dims.size(); ++back) {
    const std::int64_t own = dims[dims.size() - back];
    const std::int64_t size = back <= rows.dims.size() ? rows.dims[rows.dims.size() - back] : 1;
    inner *= size;
    if (own == 1) continue;
    if (own != size || width(rows) % inner != 0) {
      fail("its constant does not fit the shape of a row");
    }
    strides[rows.dims.size() - back] = stride;
    stride *= own;
  }
  spend(width(rows));
  foreign::Numbers numbers;
  for (std::int64_t column = 0; column < width(rows); ++column) {
    std::int64_t rest = column, at = 0;
    for (std::size_t axis = strides.size(); axis-- > 0 && rest > 0; rest /= rows.dims[axis]) {
      at += rest % rows.dims[axis] * strides[axis];
    }
    numbers.push_back(constant.numbers[at]);
  }
  return numbers;
}

Value Call::resized(const Value& rows, int step) const {
  require_row_axis(rows, -1);
  Value result = rows.with_step(step);
  result.dims.back() = trace[step].width;
  return result;
}

void Call::spend(double numbers) const {
  allowance -= numbers;
  if (allowance < 0) fail("it makes far more numbers than the file holds");
}

std::size_t axis_in(std::size_t rank, std::int64_t axis) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) fail("it names an axis or a position that does not exist");
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

Dims integers_of(const Constant& constant) {
  Dims values;
  for (const double number : constant.numbers) values.push_back(integer_of(number));
  return values;
}

std::vector<std::string> texts_of(const Constant& constant) {
  std::vector<std::string> texts = constant.texts;
  for (const double number : constant.numbers) texts.push_back(number_text(number));
  return texts;
}

}  // namespace moonlet::onnx
