// The C for each operation of an `EncodingGraph`.

#include <cfloat>
#include <map>

#include "moonlet/base/error.hpp"
#include "moonlet/formats/c/columns.hpp"

namespace moonlet::c {
namespace {

using Node = EncodingGraph::Node;

constexpr const char* kIsGap = R"(
/* Reads the bits, since -ffast-math removes isnan. */
@_INLINE int $_is_gap(float x) { return ($_bits(x) & 0x7fffffffu) > 0x7f800000u; })";

constexpr const char* kLimited = R"(
@_INLINE float $_limited(float z, float limit) {
  if (@_USUALLY($_bits(z) << 1 <= $_bits(limit) << 1)) return z;
  return $_is_gap(z) ? 0.0f : z < 0.0f ? -limit : limit;
})";

constexpr const char* kScale = R"(
@_INLINE void $_scale(const float* x, const float* scaling, const float* limits, int count,
                      float* z) {
  int i;
  @_UNROLL_INPUTS for (i = 0; i < count; ++i, scaling += 3) {
    z[i] = $_limited((x[i] - scaling[0]) * scaling[1] + scaling[2], limits[i]);
  }
})";

constexpr const char* kPass = R"(
@_INLINE void $_pass(const float* x, const float* limits, int count, float* z) {
  int i;
  @_UNROLL_INPUTS for (i = 0; i < count; ++i) z[i] = $_limited(x[i], limits[i]);
})";

constexpr const char* kClip = R"(
@_FUNCTION void $_clip(float* z, int count) {
  int i;
  for (i = 0; i < count; ++i) z[i] /= sqrtf(1.0f + z[i] * z[i] * (1.0f / 9.0f));
})";

constexpr const char* kCycle = R"(
@_FUNCTION void $_cycle(float x, float period, float turn_at_zero, float* features) {
  const float angle = 6.2831855f * (fmodf(x, period) / period + turn_at_zero);
  features[0] = $_is_gap(x) ? 0.0f : sinf(angle);
  features[1] = $_is_gap(x) ? 0.0f : cosf(angle);
})";

constexpr const char* kSlot = R"(
@_FUNCTION long $_slot(float x, long categories, long other, long gap) {
  if ($_is_gap(x)) return gap;
  return x >= 0.0f && x < (float)categories && !((float)(long)x < x) ? (long)x : other;
})";

constexpr const char* kOneHot = R"(
@_FUNCTION void $_one_hot(long slot, long slots, float* features) {
  long i;
  for (i = 0; i < slots; ++i) features[i] = 0.0f;
  if (slot >= 0) features[slot] = 1.0f;
})";

constexpr const char* kKeyed = R"(
@_FUNCTION float $_key(float x) {
  if ($_is_gap(x)) return -3.4028235e+38f;
  return x < -3.4028235e+38f ? -3.4028235e+38f : x;
}

/* Copies the vector of the row of keys that equals (a, b), or else the one after the last row. */
@_FUNCTION void $_keyed(const float* keys, long rows, int pairs, float a, float b,
                        const float* vectors, int width, float* features) {
  long low = 0, high = rows, found = rows;
  int j;
  while (low < high) {
    const long middle = low + (high - low) / 2;
    const float* key = keys + (middle << pairs);
    if (key[0] < a || (pairs && key[0] <= a && key[1] < b)) {
      low = middle + 1;
    } else {
      high = middle;
      if (key[0] <= a && (!pairs || key[1] <= b)) found = middle;
    }
  }
  for (j = 0; j < width; ++j) features[j] = vectors[found * width + j];
})";

constexpr const char* kPlusOrigin = R"(
/* Adds the two parts of an origin. "volatile" keeps -ffast-math from joining them first. */
@_FUNCTION float $_plus_origin(float x, float rest, float most) {
  const volatile float sum = x + rest;
  return sum + most;
})";

/// An origin as the sum of two floats, since chips lack doubles.
struct SplitOrigin {
  explicit SplitOrigin(double origin)
      : most(static_cast<float>(origin)), rest(static_cast<float>(origin - most)) {}

  float most, rest;
};

/// Writes the helpers that the statements need as it gathers them.
class EncodeWriter {
 public:
  EncodeWriter(Source& source, const Encoder& encoder) : source_(source), encoder_(encoder) {}

  void write() {
    source_.define(kIsGap);
    add_runs();
    for (const Node& node : encoder_.graph().nodes()) {
      std::visit([&](const auto& operation) { add(operation, node); }, node.operation);
    }
    source_.line(R"(
@_FUNCTION void $_encode(const float in[@_INPUTS], float features[@_FEATURES]) {
`})",
                 body_);
  }

 private:
  void statement(std::string_view pattern, const std::vector<Piece>& pieces) {
    body_ += "  " + source_.fill(pattern, pieces) + '\n';
  }

  /// The centre, the scale, and what rounding the centre to a float took away.
  std::vector<float> scaling_of(const op::Standardize& number, int input) const {
    if (number.scale == 0) return {0, 0, 0};
    const double center = number.center - origin_of(encoder_, input);
    if (std::abs(center) > FLT_MAX || !std::isnormal(static_cast<float>(number.scale))) {
      throw Error("column " + in_quotes(encoder_.columns()[encoder_.column_of(input)].name) +
                  " is too large or too small for a float. Change its unit and train again.");
    }
    const auto rounded = static_cast<float>(center);
    return {rounded, static_cast<float>(number.scale),
            static_cast<float>((rounded - center) * number.scale)};
  }

  void add_runs() {
    std::vector<float> scaling, limits;
    bool scales = false;
    for (const Node& node : encoder_.graph().nodes()) {
      const auto* number = node.as<op::Standardize>();
      if (!number) continue;
      scales |= number->center != 0 || number->scale != 1;
      for (const float value : scaling_of(*number, node.inputs[0])) scaling.push_back(value);
      limits.push_back(number->limit);
    }
    if (limits.empty()) return;
    if (scales) {
      source_.line("\n/* For each number: a feature is (x - first) * second + third. */");
      source_.array("float $_scaling", scaling);
    }
    source_.line("\n/* For each number: its feature is held within this distance of 0. */");
    source_.array("float $_limits", limits);
    source_.define(kLimited);
    source_.define(scales ? kScale : kPass);
    std::size_t done = 0;
    for (const EncodingGraph::Run& run : encoder_.graph().runs()) {
      const std::string in = at("in", run.input), features = at("features", run.first);
      if (scales) {
        statement("$_scale(`, $_`, $_`, `, `);",
                  {in, at("scaling", 3 * done), at("limits", done), run.count, features});
      } else {
        statement("$_pass(`, $_`, `, `);", {in, at("limits", done), run.count, features});
      }
      done += run.count;
      if (!run.soft_clips) continue;
      source_.define(kClip);
      statement("$_clip(`, `);", {features, run.count});
    }
  }

  /// The runs have these.
  void add(const op::Standardize& /*number*/, const Node& /*node*/) {}

  void add(const op::Cycle& cycle, const Node& node) {
    source_.define(kCycle);
    const double phase = std::remainder(origin_of(encoder_, node.inputs[0]), cycle.period);
    statement("$_cycle(in[`], `, `, features + `);",
              {node.inputs[0], static_cast<float>(cycle.period),
               static_cast<float>(phase / cycle.period), node.first});
  }

  void add(const op::GapMark& /*mark*/, const Node& node) {
    statement("features[`] = $_is_gap(in[`]) ? 1.0f : 0.0f;", {node.first, node.inputs[0]});
  }

  std::string slot_of(const op::Slots& slots, int input) {
    source_.define(kSlot);
    return source_.fill("$_slot(in[`], `, `, `)",
                        std::vector<Piece>{input, slots.codes, slots.of(-1), slots.of(NAN)});
  }

  void add(const op::OneHot& one_hot, const Node& node) {
    const std::string slot = slot_of(one_hot.slots, node.inputs[0]);
    source_.define(kOneHot);
    statement("$_one_hot(`, `, `);", {slot, one_hot.width(), at("features", node.first)});
  }

  void add(const op::Index& index, const Node& node) {
    statement("features[`] = (float)(` + 1);", {node.first, slot_of(index.slots, node.inputs[0])});
  }

  std::string key_of(int input) {
    const double origin = origin_of(encoder_, input);
    if (origin == 0) return source_.fill("$_key(in[`])", std::vector<Piece>{input});
    source_.define(kPlusOrigin);
    const SplitOrigin parts(origin);
    return source_.fill("$_key($_plus_origin(in[`], `, `))",
                        std::vector<Piece>{input, parts.rest, parts.most});
  }

  /// A key that is nearer to 0 than to its origin comes back from `in` rounded.
  float as_given(float key, int input) const {
    const double origin = origin_of(encoder_, input);
    if (std::abs(key - origin) <= std::abs(key)) return key;
    const SplitOrigin parts(origin);
    return LookupTable::key_of(key - origin) + parts.rest + parts.most;
  }

  void add(const op::KeyedLookup& lookup, const Node& node) {
    const LookupTable& table = lookup.table();
    const std::size_t arity = node.inputs.size();
    // Rounding can tie first keys, and so change the order.
    std::map<std::vector<float>, std::size_t> rows;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      std::vector<float> key;
      for (const int input : node.inputs) {
        key.push_back(as_given(table.keys[row * arity + key.size()], input));
      }
      rows.emplace(std::move(key), row);
    }
    std::vector<float> keys, vectors;
    for (const auto& [key, row] : rows) {
      keys.insert(keys.end(), key.begin(), key.end());
      std::copy_n(&table.vectors[row * table.width()], table.width(), std::back_inserter(vectors));
    }
    vectors.insert(vectors.end(), table.fallback.begin(), table.fallback.end());

    const std::string name = "$_table_" + std::to_string(++tables_);
    source_.define(kKeyed);
    source_.line("");
    source_.array("float " + name + "_keys", keys);
    source_.array("float " + name + "_vectors", vectors);
    statement(
        "$_keyed(" + name + "_keys, `, `, `, `, " + name + "_vectors, `, `);",
        {rows.size(), arity - 1, key_of(node.inputs[0]),
         arity == 2 ? key_of(node.inputs[1]) : "0.0f", table.width(), at("features", node.first)});
  }

  Source& source_;
  const Encoder& encoder_;
  std::string body_;
  int tables_ = 0;
};

}  // namespace

double origin_of(const Encoder& encoder, int input) {
  const ColumnEncoding& column = encoder.columns()[encoder.column_of(input)];
  return column.kind().origin(column).value_or(0);
}

void write_encode(Source& source, const Encoder& encoder) { EncodeWriter(source, encoder).write(); }

}  // namespace moonlet::c
