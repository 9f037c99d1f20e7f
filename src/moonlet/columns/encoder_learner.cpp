#include "moonlet/columns/encoder_learner.hpp"

#include <utility>

#include "moonlet/base/random.hpp"
#include "moonlet/io/cell_text.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/table/normalize_categories.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

constexpr double kDay = 86'400;
constexpr double kPeriods[] = {365.2425 * kDay, 7 * kDay, kDay};

/// A standard deviation this many times the typical deviation comes from outliers.
constexpr double kFlatteningRatio = 50;

/// In a map, beside its letters.
constexpr std::size_t kBytesPerCategory = 80;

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

using Counts = std::vector<std::pair<std::string, std::size_t>>;

/// Each chunk has merged its own, but chunks may have kept different spellings.
void normalize_counts(Counts& counts) {
  std::ranges::sort(counts);
  Column texts = Column::of_categories("", {}, {});
  for (auto& [text, rows] : counts) {
    texts.codes.push_back(static_cast<std::int32_t>(texts.categories.size()));
    texts.categories.push_back(std::move(text));
  }
  normalize_categories(texts);
  Counts merged;
  for (std::string& text : texts.categories) merged.emplace_back(std::move(text), 0);
  for (std::size_t i = 0; i < counts.size(); ++i) merged[texts.codes[i]].second += counts[i].second;
  counts = std::move(merged);
}

}  // namespace

EncoderLearner::EncoderLearner(const EncodingRules& rules, std::vector<std::size_t> columns,
                               std::size_t expected_rows, int threads, std::size_t most_bytes)
    : rules_(rules),
      columns_(std::move(columns)),
      tallies_(columns_.size()),
      threads_(threads),
      most_bytes_(most_bytes) {
  const std::size_t width = std::max<std::size_t>(columns_.size(), 1);
  const std::size_t affordable =
      std::max<std::size_t>(most_bytes / width / (2 * sizeof(double)), 64);
  const std::size_t sample_rows =
      std::min(std::clamp<std::size_t>(2'000'000 / width, 500, 20'000), affordable);
  sample_every_ = static_cast<std::uint32_t>(1 + expected_rows / sample_rows);
}

std::size_t EncoderLearner::most_features(const EncodingRules& rules, const Column& column) {
  const std::size_t marks = column.count_gaps() > 0 ? 1 : 0;
  if (column.type == ColumnType::NUMBER) return 1 + marks;
  if (column.type == ColumnType::DATE) return 1 + 2 * std::size(kPeriods) + marks;
  const std::size_t count = column.categories.size();
  if (rules.index_above > 0 && std::cmp_greater(count, rules.index_above)) return 1;
  return std::min<std::size_t>(count, rules.most_categories + 1) + marks;
}

/// The encoder and the model's file will each hold the categories a few times more.
std::size_t EncoderLearner::bytes_per_category_column() const {
  const std::size_t columns = std::ranges::count_if(
      tallies_, [](const Tally& tally) { return tally.column.is_category(); });
  return most_bytes_ / 2 / std::max<std::size_t>(columns, 1);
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
  const std::size_t most_bytes = bytes_per_category_column();
  for (Tally& tally : tallies_) tally.forget_rare_categories(most_bytes);
}

void EncoderLearner::merge(Ranks& ranks) {
  std::vector<Tally> own = std::exchange(tallies_, std::vector<Tally>(tallies_.size()));
  for (std::size_t i = 0; i < own.size(); ++i) {
    static_cast<ColumnSchema&>(tallies_[i].column) = static_cast<ColumnSchema&>(own[i].column);
  }
  const std::size_t most_bytes = bytes_per_category_column();
  for (int rank = 0; rank < ranks.size(); ++rank) {
    std::vector<Tally> theirs(tallies_.size());
    if (rank == ranks.rank()) theirs.swap(own);
    const Serialize list = [&](StateArchive& archive) {
      for (Tally& tally : theirs) tally.list(archive);
    };
    ranks.broadcast(list, rank);
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      tallies_[i].merge(std::exchange(theirs[i], {}));
      tallies_[i].forget_rare_categories(most_bytes);
    }
  }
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
    if (counts[code + 1] > 0) count_category(source.categories[code], counts[code + 1]);
  }
}

void EncoderLearner::Tally::count_category(const std::string& text, std::size_t rows) {
  const auto [entry, is_new] = category_counts.try_emplace(text, 0);
  entry->second += rows;
  if (is_new) category_bytes += kBytesPerCategory + text.size();
}

/// As Misra and Gries do: every count falls by the median, so that a frequent category survives in
/// whatever order the rows come.
void EncoderLearner::Tally::forget_rare_categories(std::size_t most_bytes) {
  while (category_bytes > most_bytes) {
    std::vector<double> counts;
    for (const auto& [text, rows] : category_counts) counts.push_back(static_cast<double>(rows));
    const auto median = static_cast<std::size_t>(quantile(counts, 0.5));
    std::erase_if(category_counts, [&](const auto& entry) { return entry.second <= median; });
    category_bytes = 0;
    for (auto& [text, rows] : category_counts) {
      rows -= median;
      category_bytes += kBytesPerCategory + text.size();
    }
    has_forgotten = true;
  }
}

void EncoderLearner::Tally::list(StateArchive& archive) {
  archive.values(column.gaps, column.lowest, column.highest, count, origin, sum, sum_of_squares,
                 has_forgotten);
  archive.list(sample);
  Counts counts(category_counts.begin(), category_counts.end());
  archive.size_of(counts);
  for (auto& [text, rows] : counts) {
    archive.list(text);
    archive.values(rows);
  }
  category_counts.insert(counts.begin(), counts.end());
}

void EncoderLearner::Tally::merge(const Tally& other) {
  column.gaps += other.column.gaps;
  has_forgotten |= other.has_forgotten;
  for (const auto& [text, rows] : other.category_counts) count_category(text, rows);
  if (other.count == 0) return;
  if (count == 0) origin = column.lowest = column.highest = other.origin;
  const double apart = other.origin - origin;
  const auto rows = static_cast<double>(other.count);
  count += other.count;
  sum += other.sum + rows * apart;
  sum_of_squares += other.sum_of_squares + apart * (2 * other.sum + rows * apart);
  column.lowest = std::min(column.lowest, other.column.lowest);
  column.highest = std::max(column.highest, other.column.highest);
  sample.insert(sample.end(), other.sample.begin(), other.sample.end());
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
  Counts ranked(category_counts.begin(), category_counts.end());
  if (!std::ranges::all_of(ranked, is_ascii, &Counts::value_type::first)) normalize_counts(ranked);
  const auto most = static_cast<std::size_t>(rules.most_categories);
  column.pools_rare = has_forgotten || ranked.size() > most;
  if (ranked.size() > most) {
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
