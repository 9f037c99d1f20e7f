#include "moonlet/formats/c/columns.hpp"

#include <fmt/format.h>

#include <cfloat>
#include <cmath>

#include "moonlet/base/error.hpp"

namespace moonlet::c {
namespace {

constexpr double kSecondsInDay = 86400;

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

bool passes_unchanged(const ColumnEncoding& column) {
  return column.center == 0 && column.scale == 1;
}

/// Whether one loop can scale both.
bool scale_alike(const ColumnEncoding& a, const ColumnEncoding& b) {
  return !b.is_category() && a.clips == b.clips;
}

/// The centre, the scale, and what rounding the centre to a float took away.
std::vector<float> scaling_of(const ColumnEncoding& column) {
  if (column.scale == 0) return {0, 0, 0};
  const double center = column.center - origin_of(column).value_or(0);
  if (std::abs(center) > FLT_MAX || !std::isnormal(static_cast<float>(column.scale))) {
    throw Error("column " + in_quotes(column.name) +
                " is too large or too small for a float. Change its unit and train again.");
  }
  const auto rounded = static_cast<float>(center);
  return {rounded, static_cast<float>(column.scale),
          static_cast<float>((rounded - center) * column.scale)};
}

/// Writes the helpers that the statements need as it gathers them.
class EncodeWriter {
 public:
  EncodeWriter(Source& source, const Encoder& encoder) : source_(source), encoder_(encoder) {}

  void write() {
    source_.define(kIsGap);
    const std::vector<ColumnEncoding>& columns = encoder_.columns();
    const bool scales = !std::ranges::all_of(
        columns, [](const auto& c) { return c.is_category() || passes_unchanged(c); });
    if (scales) write_scaling();
    if (encoder_.layout().numbers > 0) write_limits();
    for (std::size_t first = 0, end = 1; first < columns.size(); first = end++) {
      if (columns[first].is_category()) continue;
      while (end < columns.size() && scale_alike(columns[first], columns[end])) ++end;
      add_numbers(first, end - first, scales);
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i].is_category() ? add_category(i) : add_extras_of_number(i);
    }
    source_.line(R"(
@_FUNCTION void $_encode(const float in[@_INPUTS], float features[@_FEATURES]) {
`})",
                 body_);
  }

 private:
  void add(std::string_view pattern, const std::vector<Piece>& pieces) {
    body_ += "  " + source_.fill(pattern, pieces) + '\n';
  }

  void write_scaling() {
    source_.line("\n/* For each number: a feature is (x - first) * second + third. */");
    std::vector<float> scaling;
    for (const ColumnEncoding& column : encoder_.columns()) {
      if (column.is_category()) continue;
      for (const float value : scaling_of(column)) scaling.push_back(value);
    }
    source_.array("float $_scaling", scaling);
  }

  void write_limits() {
    source_.line("\n/* For each number: its feature is held within this distance of 0. */");
    std::vector<float> limits;
    for (const ColumnEncoding& column : encoder_.columns()) {
      if (column.is_category()) continue;
      limits.push_back(static_cast<float>(std::min<double>(column.limit, FLT_MAX)));
    }
    source_.array("float $_limits", limits);
  }

  void add_numbers(std::size_t first, std::size_t count, bool scales) {
    const ColumnEncoding& column = encoder_.columns()[first];
    const std::size_t feature = encoder_.places()[first].value;
    const std::string limits = at("limits", feature);
    const std::string features = at("features", feature);
    source_.define(kLimited);
    source_.define(scales ? kScale : kPass);
    if (scales) {
      add("$_scale(`, $_`, $_`, `, `);",
          {at("in", first), at("scaling", 3 * feature), limits, count, features});
    } else {
      add("$_pass(`, $_`, `, `);", {at("in", first), limits, count, features});
    }
    if (!column.clips) return;
    source_.define(kClip);
    add("$_clip(`, `);", {features, count});
  }

  void add_extras_of_number(std::size_t index) {
    const ColumnEncoding& column = encoder_.columns()[index];
    int extra = encoder_.places()[index].first_extra;
    for (const double period : column.periods) {
      source_.define(kCycle);
      const double turn = std::remainder(origin_of(column).value_or(0), period) / period;
      add("$_cycle(in[`], `, `, features + `);",
          {index, static_cast<float>(period), static_cast<float>(turn), extra});
      extra += 2;
    }
    if (column.marks_gaps) add("features[`] = $_is_gap(in[`]) ? 1.0f : 0.0f;", {extra, index});
  }

  void add_category(std::size_t index) {
    const ColumnEncoding& column = encoder_.columns()[index];
    const FeaturePlace place = encoder_.places()[index];
    source_.define(kSlot);
    const std::string slot = source_.fill(
        "$_slot(in[`], `, `, `)", std::vector<Piece>{index, column.categories.size(),
                                                     column.slot_of(-1), column.slot_of(NAN)});
    if (column.as_index) return add("features[`] = (float)(` + 1);", {place.value, slot});
    source_.define(kOneHot);
    add("$_one_hot(`, `, `);", {slot, column.slots(), at("features", place.first_extra)});
  }

  Source& source_;
  const Encoder& encoder_;
  std::string body_;
};

/// Spells out the signs that tell such categories as "-1" and "1", or "A+" and "A-", apart.
std::string words_for(std::string_view category) {
  std::string words;
  for (const char& c : category) {
    const bool at_an_end = &c == &category.front() || &c == &category.back();
    words += c == '-' && at_an_end ? " minus "
             : c == '+'            ? " plus "
             : c == '<'            ? " lt "
             : c == '>'            ? " gt "
                                   : std::string(1, c);
  }
  return identifier(words).empty() ? "value" : words;
}

void write_categories(Source& source, const ColumnEncoding& column) {
  source.line("\n/* The values of `. */\nenum {", string_literal(column.name));
  const std::string stem = identifier(column.name).substr(0, 20) + " ";
  for (const std::string& category : column.categories) {
    source.line("  `, /* ` */", source.constant_name(stem + words_for(category)),
                string_literal(category));
  }
  source.line("  ` /* any value that is not above */\n};", source.constant_name(stem + "unlisted"));
}

}  // namespace

std::optional<double> origin_of(const ColumnEncoding& column) {
  if (column.is_category()) return std::nullopt;
  if (column.type == ColumnType::DATE) {
    return std::round(column.center / kSecondsInDay) * kSecondsInDay;
  }
  // An origin is easy to forget, so it is only for columns that would be blurred without one. Up to
  // 2^24, a float at least holds whole numbers such as years exactly.
  const double blur = std::abs(column.center * column.scale) * FLT_EPSILON;
  if (blur < (std::abs(column.center) < 0x1p24 ? 1e-2 : 1e-5)) return std::nullopt;
  const int digits = static_cast<int>(std::ceil(std::log10(std::abs(column.scale))));
  const double unit = std::pow(10.0, std::abs(digits));
  return digits > 0 ? std::round(column.center * unit) / unit
                    : std::round(column.center / unit) * unit;
}

Notes write_column_names(Source& source, const Encoder& encoder) {
  source.line("\n/* The positions in in[]. Give NAN for a missing value. */\nenum {");
  for (const ColumnEncoding& column : encoder.columns()) {
    const char* hint = column.is_category() ? ": one of its values, below"
                       : origin_of(column)  ? ", LESS ITS ORIGIN, below"
                                            : "";
    source.line("  `` /* `` */", source.constant_name("in " + column.name),
                &column == &encoder.columns().back() ? "" : ",", string_literal(column.name), hint);
  }
  source.line("};");

  Notes notes;
  for (const ColumnEncoding& column : encoder.columns()) {
    if (column.is_category()) write_categories(source, column);
    const std::optional<double> origin = origin_of(column);
    if (!origin) continue;
    const std::string name =
        source.constant_name(identifier(column.name).substr(0, 30) + " origin");
    const bool whole = *origin == std::round(*origin) && std::abs(*origin) < 0x1p62;
    const char* unit = column.type == ColumnType::DATE ? " as seconds since 1970 in UTC," : "";
    source.line("\n/* Give `` less this. Subtract before the value becomes a float. */",
                string_literal(column.name), unit);
    source.line("#define ` (`)", name,
                whole ? fmt::format("{:.0f}LL", *origin) : fmt::format("{}", *origin));
    notes.push_back(fmt::format("A float cannot hold {}: give it{} less {}.",
                                in_quotes(column.name), unit, name));
  }
  return notes;
}

void write_encode(Source& source, const Encoder& encoder) { EncodeWriter(source, encoder).write(); }

}  // namespace moonlet::c
