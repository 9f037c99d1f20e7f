#include "moonlet/columns/number.hpp"

#include <cfloat>

#include "moonlet/base/error.hpp"
#include "moonlet/io/number_text.hpp"
#include "moonlet/train/run_state.hpp"

namespace moonlet {
namespace {

/// A standard deviation this many times the typical deviation comes from outliers.
constexpr double kFlatteningRatio = 50;

constexpr SavedField kFields[] = {
    {"center", &ColumnEncoding::center},   {"scale", &ColumnEncoding::scale},
    {"limit", &ColumnEncoding::limit},     {"clips", &ColumnEncoding::clips},
    {"periods", &ColumnEncoding::periods}, {"marks_gaps", &ColumnEncoding::marks_gaps},
    {"lowest", &ColumnEncoding::lowest},   {"highest", &ColumnEncoding::highest}};

double quantile(std::vector<double>& values, double fraction) {
  const auto at = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

/// The median distance from `center` of the values that differ from it, or 0 if none does.
double typical_deviation(const std::vector<double>& values, double center) {
  std::vector<double> distances;
  for (const double value : values) {
    if (value != center) distances.push_back(std::abs(value - center));
  }
  return distances.empty() ? 0 : quantile(distances, 0.499);
}

}  // namespace

void NumberLearner::add(const Column& cells, std::span<const std::uint32_t> rows,
                        std::span<const std::uint32_t> sampled) {
  for (const std::uint32_t row : rows) {
    const double x = cells.values[row];
    if (std::isnan(x)) {
      ++gaps_;
      continue;
    }
    if (count_++ == 0) first_ = lowest_ = highest_ = x;
    sum_ += x - first_;
    sum_of_squares_ += (x - first_) * (x - first_);
    lowest_ = std::min(lowest_, x);
    highest_ = std::max(highest_, x);
  }
  for (const std::uint32_t row : sampled) {
    if (!std::isnan(cells.values[row])) sample_.push_back(cells.values[row]);
  }
}

void NumberLearner::serialize(StateArchive& archive) {
  archive.values(count_, gaps_, first_, lowest_, highest_, sum_, sum_of_squares_);
  archive.list(sample_);
}

void NumberLearner::merge(const ColumnLearner& other) {
  const auto& more = static_cast<const NumberLearner&>(other);
  gaps_ += more.gaps_;
  if (more.count_ == 0) return;
  if (count_ == 0) first_ = lowest_ = highest_ = more.first_;
  const double apart = more.first_ - first_;
  const auto rows = static_cast<double>(more.count_);
  count_ += more.count_;
  sum_ += more.sum_ + rows * apart;
  sum_of_squares_ += more.sum_of_squares_ + apart * (2 * more.sum_ + rows * apart);
  lowest_ = std::min(lowest_, more.lowest_);
  highest_ = std::max(highest_, more.highest_);
  sample_.insert(sample_.end(), more.sample_.begin(), more.sample_.end());
}

void NumberLearner::finish(const EncodingRules& rules, ColumnEncoding& column) {
  column.gaps = gaps_;
  column.marks_gaps = rules.marks_gaps && gaps_ > 0;
  if (gaps_ == 1) {
    column.rare_rows = 1;
    column.rare_among = count_ + gaps_;
  }
  if (count_ > 0) {
    column.lowest = lowest_;
    column.highest = highest_;
  }
  column.center = first_;
  column.scale = 0;
  if (lowest_ != highest_) choose_scaling(rules, column);
}

void NumberLearner::choose_scaling(const EncodingRules& rules, ColumnEncoding& column) {
  const double mean = sum_ / static_cast<double>(count_);
  const double deviation = std::sqrt(sum_of_squares_ / static_cast<double>(count_) - mean * mean);
  if (sample_.empty()) sample_.push_back(first_);
  const double median = quantile(sample_, 0.5);
  double typical = typical_deviation(sample_, median);
  if (typical == 0) typical = std::max(highest_ - median, median - lowest_);

  double unit = deviation;
  column.center = first_ + mean;
  const bool flattens = !(deviation > 0 && deviation <= kFlatteningRatio * typical);
  if (rules.scaling == EncodingRules::ROBUST || flattens) {
    const double between_quartiles = quantile(sample_, 0.75) - quantile(sample_, 0.25);
    const bool usable = between_quartiles > 0 && between_quartiles <= kFlatteningRatio * typical;
    unit = usable ? between_quartiles : typical;
    column.center = median;
    column.clips = rules.clips;
  }
  column.scale = std::isfinite(1 / unit) ? 1 / unit : 0;
  if (!rules.limits || column.clips || column.scale == 0) return;
  const double reach = std::max(highest_ - column.center, column.center - lowest_);
  column.limit = std::min(column.limit, std::ceil((reach + (highest_ - lowest_)) * column.scale));
}

std::unique_ptr<ColumnLearner> NumberKind::learner() const {
  return std::make_unique<NumberLearner>();
}

std::size_t NumberKind::most_features(const EncodingRules& /*rules*/, const Column& cells) const {
  return cells.count_gaps() > 0 ? 2 : 1;
}

void NumberKind::read(const ColumnEncoding& column, const NameIndex& /*categories*/,
                      const Column& cells, std::vector<RawCells>& raw) const {
  raw.push_back(cells.type == column.type ? RawCells{&cells} : only_gaps(column, cells));
}

void NumberKind::lower(const ColumnEncoding& column, int input,
                       std::vector<EncodingGraph::Node>& nodes) const {
  const auto is_period = [](double period) { return std::isfinite(period) && period >= 1; };
  if (!std::isfinite(column.center) || !std::isfinite(column.scale) || !(column.limit >= 0) ||
      !std::ranges::all_of(column.periods, is_period)) {
    throw Error("column " + in_quotes(column.name) + " has an impossible encoding");
  }
  const auto limit = static_cast<float>(std::min<double>(column.limit, FLT_MAX));
  nodes.push_back(
      {op::Standardize{column.center, column.scale, limit, column.clips, column.is_date()},
       {input}});
  for (const double period : column.periods) nodes.push_back({op::Cycle{period}, {input}});
  if (column.marks_gaps) nodes.push_back({op::GapMark{}, {input}});
}

std::span<const SavedField> NumberKind::saved_fields() const { return kFields; }

std::string NumberKind::values_text(const ColumnEncoding& column) const {
  if (!std::isfinite(column.lowest) || !std::isfinite(column.highest)) return "";
  // Enough digits to show two of the range's own.
  const double range = column.highest - column.lowest;
  const double needed = range > 0 ? std::log10(std::abs(column.highest) / range) + 2 : 0;
  const int digits = static_cast<int>(std::ceil(std::clamp(needed, 4.0, 17.0)));
  return value_text(column.lowest, digits) + " to " + value_text(column.highest, digits);
}

std::string NumberKind::value_text(double value, int digits) const {
  return rounded_text(value, digits);
}

double NumberKind::example(const ColumnEncoding& column, std::size_t pick) const {
  if (column.scale == 0) return origin(column).value_or(0);
  const double z = (static_cast<double>(pick % 7) - 3.25) / 4;
  return std::max(column.lowest, std::min(column.center + z / column.scale, column.highest));
}

std::optional<double> NumberKind::origin(const ColumnEncoding& column) const {
  // An origin is easy to forget, so it is only for columns that would be blurred without one. Up to
  // 2^24, a float at least holds whole numbers such as years exactly.
  const double blur = std::abs(column.center * column.scale) * FLT_EPSILON;
  if (blur < (std::abs(column.center) < 0x1p24 ? 1e-2 : 1e-5)) return std::nullopt;
  const int digits = static_cast<int>(std::ceil(std::log10(std::abs(column.scale))));
  const double unit = std::pow(10.0, std::abs(digits));
  return digits > 0 ? std::round(column.center * unit) / unit
                    : std::round(column.center / unit) * unit;
}

const ColumnKind& number_kind() {
  static const NumberKind kind;
  return kind;
}

}  // namespace moonlet
