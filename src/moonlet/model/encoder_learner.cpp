#include "moonlet/model/encoder_learner.hpp"

#include "moonlet/base/random.hpp"
#include "moonlet/kernels/parallel.hpp"

namespace moonlet {
namespace {

constexpr double kDay = 86'400;
constexpr double kPeriods[] = {365.2425 * kDay, 7 * kDay, kDay};

/// A standard deviation this many times the typical deviation comes from outliers.
constexpr double kFlatteningRatio = 50;

double quantile(std::vector<double>& values, double share) {
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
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

EncoderLearner::EncoderLearner(const EncodingRules& rules, std::vector<std::size_t> columns,
                               std::size_t expected_rows, int threads)
    : rules_(rules), columns_(std::move(columns)), tallies_(columns_.size()), threads_(threads) {
  const std::size_t sample_rows =
      std::clamp<std::size_t>(2'000'000 / std::max<std::size_t>(columns_.size(), 1), 500, 20'000);
  sample_every_ = static_cast<std::uint32_t>(1 + expected_rows / sample_rows);
}

void EncoderLearner::add(const Table& chunk, std::span<const std::uint32_t> rows) {
  std::vector<std::uint32_t> sampled;
  for (const std::uint32_t row : rows) {
    if (scramble(rows_seen_++) % sample_every_ == 0) sampled.push_back(row);
  }
  parallel_for(static_cast<int>(columns_.size()), threads_, [&](int i) {
    const Column& source = chunk.columns[columns_[i]];
    static_cast<ColumnSchema&>(tallies_[i].column) = static_cast<const ColumnSchema&>(source);
    if (source.type == ColumnType::CATEGORY) {
      tallies_[i].add_categories(source, rows);
    } else {
      tallies_[i].add_numbers(source, rows, sampled);
    }
  });
}

Encoder EncoderLearner::finish() {
  std::vector<ColumnEncoding> columns(tallies_.size());
  parallel_for(static_cast<int>(columns.size()), threads_, [&](int i) {
    Tally& tally = tallies_[i];
    if (tally.column.is_category()) {
      tally.choose_categories(rules_);
    } else {
      tally.choose_scaling(rules_);
      if (tally.column.type == ColumnType::DATE) tally.choose_periods();
    }
    columns[i] = std::move(tally.column);
  });
  return Encoder(std::move(columns));
}

void EncoderLearner::Tally::add_numbers(const Column& source, std::span<const std::uint32_t> rows,
                                        std::span<const std::uint32_t> sampled) {
  for (const std::uint32_t row : rows) {
    const double x = source.values[row];
    if (std::isnan(x)) {
      ++column.gaps;
      continue;
    }
    if (count++ == 0) origin = column.lowest = column.highest = x;
    sum += x - origin;
    sum_of_squares += (x - origin) * (x - origin);
    column.lowest = std::min(column.lowest, x);
    column.highest = std::max(column.highest, x);
  }
  for (const std::uint32_t row : sampled) {
    if (!std::isnan(source.values[row])) sample.push_back(source.values[row]);
  }
}

void EncoderLearner::Tally::add_categories(const Column& source,
                                           std::span<const std::uint32_t> rows) {
  std::vector<std::size_t> counts(source.categories.size() + 1);
  for (const std::uint32_t row : rows) ++counts[source.codes[row] + 1];
  column.gaps += counts[0];
  for (std::size_t code = 0; code < source.categories.size(); ++code) {
    if (counts[code + 1] > 0) category_counts[source.categories[code]] += counts[code + 1];
  }
}

void EncoderLearner::Tally::choose_scaling(const EncodingRules& rules) {
  column.marks_gaps = rules.marks_gaps && column.gaps > 0;
  if (count == 0 || column.lowest == column.highest) {
    column.center = origin;
    column.scale = 0;
    return;
  }
  const double mean = sum / static_cast<double>(count);
  const double deviation = std::sqrt(sum_of_squares / static_cast<double>(count) - mean * mean);
  if (sample.empty()) sample.push_back(origin);
  const double median = quantile(sample, 0.5);
  double typical = typical_deviation(sample, median);
  if (typical == 0) typical = std::max(column.highest - median, median - column.lowest);

  double spread = deviation;
  column.center = origin + mean;
  const bool flattens = !(deviation > 0 && deviation <= kFlatteningRatio * typical);
  if (rules.scaling == EncodingRules::ROBUST || flattens) {
    const double between_quartiles = quantile(sample, 0.75) - quantile(sample, 0.25);
    const bool usable = between_quartiles > 0 && between_quartiles <= kFlatteningRatio * typical;
    spread = usable ? between_quartiles : typical;
    column.center = median;
    column.clips = rules.clips;
  }
  column.scale = std::isfinite(1 / spread) ? 1 / spread : 0;
  if (!rules.limits || column.clips || column.scale == 0) return;
  const double reach = std::max(column.highest - column.center, column.center - column.lowest);
  column.limit =
      std::min(column.limit, std::ceil((reach + (column.highest - column.lowest)) * column.scale));
}

void EncoderLearner::Tally::choose_periods() {
  if (count == 0) return;
  for (const double period : kPeriods) {
    // A cycle is worth learning once it has come round again, and the rows differ in phase.
    const bool repeats = column.highest - column.lowest >= 1.5 * period;
    const bool varies = std::ranges::any_of(sample, [&](double x) {
      return std::abs(std::remainder(x - origin, period)) > period / 20;
    });
    if (repeats && varies) column.periods.push_back(period);
  }
}

void EncoderLearner::Tally::choose_categories(const EncodingRules& rules) {
  std::vector<std::pair<std::string, std::size_t>> ranked(category_counts.begin(),
                                                          category_counts.end());
  const auto most = static_cast<std::size_t>(rules.most_categories);
  column.pools_rare = ranked.size() > most;
  if (column.pools_rare) {
    std::ranges::nth_element(
        ranked, ranked.begin() + rules.most_categories, [](const auto& a, const auto& b) {
          return a.second != b.second ? a.second > b.second : a.first < b.first;
        });
    ranked.resize(most);
  }
  for (auto& [name, rows] : ranked) column.categories.push_back(std::move(name));
  std::ranges::sort(column.categories);
  column.marks_gaps = column.gaps > 0;
  column.as_index = rules.index_above > 0 && std::ssize(ranked) > rules.index_above;
}

}  // namespace moonlet
