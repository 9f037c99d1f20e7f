#include "moonlet/fit/features/target_statistics.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "moonlet/base/radix_sort.hpp"
#include "moonlet/columns/vocabulary.hpp"
#include "moonlet/kernels/activation.hpp"
#include "moonlet/kernels/parallel.hpp"

namespace moonlet {
namespace {

/// A number's smooth effect is taken as one for each of this many stretches of its values.
constexpr std::size_t kBins = 48;
constexpr std::size_t kSampleRows = 2048;
/// The penalties on a level's effect that are tried: the inverse of the effects' variance.
constexpr float kPenalties[] = {0.5f, 2, 8, 32, 128};
constexpr float kBasePenalty = 8;
/// In log-likelihood. Noise gains this much out of fold less than once in a thousand tries.
constexpr double kLeastGain = 10;
constexpr double kLeastGainPerRow = 2e-4;
/// Beyond that. Weak spikes help less than they help a network to learn rows by heart.
constexpr double kLeastGainOfSpikes = 40;
/// A smooth effect also varies within each stretch, by up to about this fraction of its variance.
constexpr double kSlopeWithinBins = 0.005;
/// In log-odds. Newton's step overshoots where a class is rare.
constexpr float kLongestStep = 2;
/// For each feature of the budget, as it bounds the model's size.
constexpr std::size_t kPairLevelsPerFeature = 4000;

/// The level of each row.
struct Key {
  std::vector<int> columns;
  std::vector<std::int32_t> codes;
  int levels = 0;
  /// Rows that no table can list, which have the last level. It keeps an effect and a count of 0.
  bool has_unlisted = false;

  int listed() const { return levels - has_unlisted; }
};

constexpr std::uint64_t kUnlisted = UINT64_MAX;

Key make_key(std::vector<int> columns, std::size_t rows, auto value_of) {
  Key key{std::move(columns), std::vector<std::int32_t>(rows)};
  KeyIndex index;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::uint64_t value = value_of(row);
    key.codes[row] = value == kUnlisted ? -1 : index.code_of(value);
    key.has_unlisted |= value == kUnlisted;
  }
  std::ranges::replace(key.codes, -1, index.size());
  key.levels = index.size() + key.has_unlisted;
  return key;
}

Key exact_key(const StatisticColumn& column, const std::vector<float>& values) {
  return make_key({column.index}, values.size(), [&](std::size_t row) -> std::uint64_t {
    const float x = values[row];
    if (column.is_category ? x < 0 : std::isnan(x)) return kUnlisted;
    return std::isnan(x) ? UINT32_MAX : std::bit_cast<std::uint32_t>(x + 0.0f);
  });
}

Key pair_key(const Key& a, const Key& b) {
  return make_key({a.columns[0], b.columns[0]}, a.codes.size(), [&](std::size_t row) {
    const bool listed = a.codes[row] < a.listed() && b.codes[row] < b.listed();
    return listed ? std::uint64_t{1} * a.codes[row] * b.levels + b.codes[row] : kUnlisted;
  });
}

std::vector<float> sorted_sample(const std::vector<float>& values) {
  std::vector<float> sample;
  for (std::size_t row = 0; row < values.size(); row += 1 + values.size() / kSampleRows) {
    if (!std::isnan(values[row])) sample.push_back(values[row]);
  }
  radix_sort(sample);
  return sample;
}

/// Whether there are too many values to learn one by one, and some come again and again.
bool may_have_spikes(const std::vector<float>& sample) {
  int distinct = 0, repeated = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    distinct += i == 0 || sample[i] != sample[i - 1];
    repeated += i >= 3 && sample[i] == sample[i - 3];
  }
  return distinct > kFewLevels && repeated > 0;
}

/// Half of the edges divide the rows evenly and half the distinct values, so that a long tail is
/// not one stretch.
Key binned_key(const std::vector<float>& values, std::vector<float> sample) {
  std::vector<float> edges;
  for (std::size_t pass = 0; pass < 2 && !sample.empty(); ++pass) {
    for (std::size_t i = 1 + pass; i < kBins; i += 2)
      edges.push_back(sample[i * sample.size() / kBins]);
    sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  }
  Key key{{}, std::vector<std::int32_t>(values.size()), kBins + 2};
  for (std::size_t row = 0; row < values.size(); ++row) {
    int bin = 0;
    for (const float edge : edges) bin += values[row] >= edge;
    key.codes[row] = std::isnan(values[row]) ? kBins + 1 : bin;
  }
  return key;
}

/// An effect for each level of a key.
struct Term {
  Key key;
  float penalty = kBasePenalty;
  double gain = 0;
  int bins = -1;  ///< For the exact values of a number: the term that has its stretches.
  std::vector<std::vector<Lanes>> effects = {};   ///< For each output.
  std::vector<Statistic::Scaling> scalings = {};  ///< If they are given.
};

/// Sums for each level: `values` and `weights` over the rows that each lane learns from.
struct LevelSums {
  Lanes values = {}, weights = {};
};

std::vector<Lanes> count_levels(const Key& key, const FoldedTargets& targets) {
  std::vector<Lanes> counts(key.levels);
  for (std::size_t row = 0; row < targets.rows(); ++row) {
    if (targets.weights[row] == 0 || key.codes[row] == key.listed()) continue;
    const Lanes mask = kLearnsFrom[targets.folds[row]];
    for (int k = 0; k < kFoldLanes; ++k) counts[key.codes[row]][k] += mask[k];
  }
  return counts;
}

float log_odds(float p) {
  p = std::clamp(p, 1e-7f, 1 - 1e-7f);
  return std::log(p / (1 - p));
}

/// The target as a sum of terms, in every lane. It tells what a key adds to the other columns.
class AdditiveModel {
 public:
  explicit AdditiveModel(const FoldedTargets& targets) : targets_(targets) {
    for (Lanes start : targets.means) {
      if (targets.binary) std::ranges::transform(start, start.begin(), log_odds);
      scores_.emplace_back(targets.rows(), start);
    }
  }

  /// Moves a term's effects this fraction of Newton's step.
  void improve(Term& term, float rate) {
    term.effects.resize(scores_.size(), std::vector<Lanes>(term.key.levels));
    for (std::size_t output = 0; output < scores_.size(); ++output) {
      const std::vector<LevelSums> sums = sum_slopes<false>(term.key, output);
      const float longest = targets_.binary ? kLongestStep : HUGE_VALF;
      std::vector<Lanes> steps(term.key.levels);
      for (int level = 0; level < term.key.listed(); ++level) {
        Lanes& effect = term.effects[output][level];
        for (int k = 0; k < kFoldLanes; ++k) {
          const float step = (sums[level].values[k] - term.penalty * effect[k]) /
                             (sums[level].weights[k] + term.penalty);
          steps[level][k] = std::min(std::max(rate * step, -longest), longest);
          effect[k] += steps[level][k];
        }
      }
      for (std::size_t row = 0; row < targets_.rows(); ++row) {
        const Lanes step = steps[term.key.codes[row]];
        for (int k = 0; k < kFoldLanes; ++k) scores_[output][row][k] += step[k];
      }
    }
  }

  /// Sets a new term's best penalty, and the log-likelihood that it would gain out of fold, through
  /// its effects and through how rare its levels are.
  void measure(Term& term) const {
    const std::vector<Lanes> counts = count_levels(term.key, targets_);
    std::array<double, std::size(kPenalties)> gains = {};
    double gain_of_counts = 0;
    for (std::size_t output = 0; output < scores_.size(); ++output) {
      const std::vector<LevelSums> sums = sum_slopes<true>(term.key, output);
      const double unit = 1 / dispersion(output);
      double weight = 0, mean = 0, square = 0, slope = 0, product = 0;
      for (int level = 0; level < term.key.listed(); ++level) {
        const auto& [learnt, left_out] = std::tie(sums[2 * level], sums[2 * level + 1]);
        for (int k = 0; k < kFeatureFolds; ++k) {
          const float g = left_out.values[k], h = left_out.weights[k];
          if (h == 0) continue;
          const float rarity = 1 / (1 + counts[level][k]);
          weight += h, mean += h * rarity, square += h * rarity * rarity, slope += g,
              product += g * rarity;
          for (std::size_t p = 0; p < gains.size(); ++p) {
            const float effect = learnt.values[k] / (learnt.weights[k] + kPenalties[p]);
            gains[p] += unit * effect * (g - effect * h / 2);
          }
        }
      }
      if (weight == 0) continue;
      const double covariance = product - slope * mean / weight;
      gain_of_counts +=
          unit * covariance * covariance / (square - mean * mean / weight + 1) / 2 - 1;
    }
    const auto best = std::ranges::max_element(gains);
    term.penalty = kPenalties[best - gains.begin()];
    term.gain = *best + std::max(gain_of_counts, 0.0);
  }

  /// About the log-likelihood that a fitted term explains.
  double size_of(const Term& term) const {
    double size = 0;
    for (std::size_t output = 0; output < scores_.size(); ++output) {
      const std::vector<LevelSums> sums = sum_slopes<false>(term.key, output);
      const double unit = 1 / dispersion(output);
      for (int level = 0; level < term.key.levels; ++level) {
        const float effect = term.effects[output][level][kHeldOutFold];
        size += unit * sums[level].weights[kHeldOutFold] * effect * effect / 2;
      }
    }
    return size;
  }

 private:
  /// The loss's slope and curvature. With `kLeftOut`, each level has a second entry, for the rows
  /// that each lane leaves out.
  template <bool kLeftOut>
  std::vector<LevelSums> sum_slopes(const Key& key, std::size_t output) const {
    constexpr std::size_t kRows = 256, kEntries = 1 + kLeftOut;
    std::vector<LevelSums> sums(kEntries * key.levels);
    std::array<Lanes, kRows> answers;
    const float spread = targets_.binary ? 1 : 0;
    for (std::size_t first = 0; first < targets_.rows(); first += kRows) {
      const std::size_t count = std::min(kRows, targets_.rows() - first);
      const int values = static_cast<int>(count) * kFoldLanes;
      kernels::activate(targets_.binary ? ActType::SIGMOID : ActType::LINEAR,
                        ConstMatrix(scores_[output][first].data(), 1, values),
                        Matrix(answers[0].data(), 1, values));
      for (std::size_t row = first; row < first + count; ++row) {
        const Lanes p = answers[row - first], mask = kLearnsFrom[targets_.folds[row]];
        const float y = targets_.outputs[output][row], weight = targets_.weights[row];
        LevelSums own;
        for (int k = 0; k < kFoldLanes; ++k) {
          own.values[k] = weight * (y - p[k]);
          own.weights[k] = weight * (1 - spread + spread * p[k] * (1 - p[k]));
        }
        LevelSums* level = &sums[kEntries * key.codes[row]];
        for (int k = 0; k < kFoldLanes; ++k) level->values[k] += mask[k] * own.values[k];
        for (int k = 0; k < kFoldLanes; ++k) level->weights[k] += mask[k] * own.weights[k];
        if constexpr (kLeftOut) {
          const int fold = targets_.folds[row];
          level[1].values[fold] += own.values[fold];
          level[1].weights[fold] += own.weights[fold];
        }
      }
    }
    return sums;
  }

  /// The variance of the errors, which turns squared errors into log-likelihood.
  double dispersion(std::size_t output) const {
    if (targets_.binary) return 1;
    double squares = 0;
    for (std::size_t row = 0; row < targets_.rows(); ++row) {
      const int fold = targets_.folds[row];
      const float error = targets_.outputs[output][row] - scores_[output][row][fold];
      if (fold != kHeldOutFold) squares += targets_.weights[row] * error * error;
    }
    return std::max(squares / targets_.total_weights[kHeldOutFold], 1e-4);
  }

  const FoldedTargets& targets_;
  std::vector<std::vector<Lanes>> scores_;  ///< For each output and row.
};

/// With more outputs, effects would take the room of other keys' means.
bool gives_effects(const FoldedTargets& targets) { return targets.outputs.size() <= 2; }

int features_of_key(const FoldedTargets& targets) {
  return 1 + static_cast<int>(targets.outputs.size()) * (gives_effects(targets) ? 2 : 1);
}

Statistic tabulate(const Term& term, const FoldedTargets& targets) {
  const Key& key = term.key;
  const std::size_t rows = targets.rows(), width = features_of_key(targets);
  Statistic result{key.columns,  {},           {}, {}, std::vector<float>(rows * width),
                   term.penalty, term.scalings};
  std::vector<bool> is_met(key.levels);
  for (std::uint32_t row = 0; row < rows; ++row) {
    const int level = key.codes[row];
    if (level == key.listed() || targets.weights[row] == 0 || is_met[level]) continue;
    is_met[level] = true;
    result.first_rows.push_back(row);
  }
  result.values.resize(result.first_rows.size() * width);
  // `value_of(level, lane)` is 0 for a level that the lane has not seen. A spread below
  // `least_spread` is left small, being mostly the difference between the folds.
  const auto add_feature = [&](double least_spread, auto value_of) {
    const std::size_t c = result.unseen.size();
    double sum = 0, squares = 0;
    float lowest = 0, highest = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const float value = result.out_of_fold[row * width + c] =
          value_of(key.codes[row], targets.folds[row]);
      sum += value, squares += value * value;
      lowest = std::min(lowest, value), highest = std::max(highest, value);
    }
    const double mean = sum / static_cast<double>(rows);
    const double scale = 1 / std::sqrt(std::max(squares / static_cast<double>(rows) - mean * mean,
                                                least_spread * least_spread));
    if (term.scalings.empty()) result.scalings.push_back({lowest, highest, mean, scale});
    const auto scaled = [by = result.scalings[c]](float value) {
      return static_cast<float>((std::clamp(value, by.lowest, by.highest) - by.mean) * by.scale);
    };
    for (std::size_t row = 0; row < rows; ++row)
      result.out_of_fold[row * width + c] = scaled(result.out_of_fold[row * width + c]);
    for (std::size_t i = 0; i < result.first_rows.size(); ++i) {
      result.values[i * width + c] = scaled(value_of(key.codes[result.first_rows[i]], kModelLane));
    }
    result.unseen.push_back(scaled(0));
  };

  // Counts beyond the first row are scaled up to what all the rows would give.
  const std::vector<Lanes> counts = count_levels(key, targets);
  add_feature(1, [&](int level, int lane) {
    const float count = counts[level][lane];
    if (count == 0) return 0.0f;
    return std::log(2 +
                    (count - 1) * targets.total_weights[kModelLane] / targets.total_weights[lane]);
  });
  const float prior_rows = std::max(term.penalty, 2.0f),
              least_spread = targets.binary ? 0.3f : 0.1f;
  for (std::size_t output = 0; output < targets.outputs.size(); ++output) {
    std::vector<LevelSums> sums(key.levels);
    for (std::size_t row = 0; row < rows; ++row) {
      if (key.codes[row] == key.listed()) continue;
      for (int k = 0; k < kFoldLanes; ++k) {
        const float weight = targets.weights[row] * kLearnsFrom[targets.folds[row]][k];
        sums[key.codes[row]].values[k] +=
            weight * (targets.outputs[output][row] - targets.means[output][k]);
        sums[key.codes[row]].weights[k] += weight;
      }
    }
    add_feature(least_spread, [&](int level, int lane) {
      const float prior = targets.means[output][lane];
      const float shift = sums[level].values[lane] / (sums[level].weights[lane] + prior_rows);
      return targets.binary ? log_odds(prior + shift) - log_odds(prior) : shift;
    });
    if (!gives_effects(targets)) continue;
    add_feature(least_spread / 4,
                [&](int level, int lane) { return term.effects[output][level][lane]; });
  }
  return result;
}

class Search {
 public:
  Search(const FoldedTargets& targets, int most_features, int threads)
      : targets_(targets),
        threads_(threads),
        most_kept_(std::max(most_features / features_of_key(targets), 1)),
        most_keys_(std::max<std::size_t>(2 * most_features / targets.outputs.size(), 8)),
        pair_levels_(kPairLevelsPerFeature * most_features) {}

  std::vector<Statistic> run(const std::vector<StatisticColumn>& columns) {
    std::vector<Term> singles = find_keys(columns);
    if (singles.empty()) return {};
    AdditiveModel model = fit_base(singles);
    choose(model, std::move(singles));
    choose(model, find_pairs());
    return tabulate_kept();
  }

  std::vector<Statistic> repeat(const std::vector<StatisticColumn>& columns,
                                const std::vector<std::vector<int>>& keys,
                                std::span<const Statistic> like) {
    AdditiveModel model = fit_base(find_keys(columns));
    const auto key_of = [&](int index) {
      const StatisticColumn& column = *std::ranges::find(columns, index, &StatisticColumn::index);
      return exact_key(column, column.read());
    };
    for (const std::size_t arity : {1, 2}) {
      for (const std::vector<int>& key : keys) {
        if (key.size() != arity) continue;
        kept_.push_back({arity == 1 ? key_of(key[0]) : pair_key(key_of(key[0]), key_of(key[1]))});
        if (like.empty()) {
          model.measure(kept_.back());
        } else {
          kept_.back().penalty = like[kept_.size() - 1].penalty;
          kept_.back().scalings = like[kept_.size() - 1].scalings;
        }
      }
      fit_kept(model);
    }
    return tabulate_kept();
  }

 private:
  AdditiveModel fit_base(const std::vector<Term>& singles) {
    AdditiveModel model(targets_);
    for (const Term& term : singles) {
      if (term.bins >= 0) base_[term.bins].penalty = kPenalties[0];
    }
    sweep(model, base_, 0.7f);
    sweep(model, base_, 1);
    return model;
  }

  std::vector<Statistic> tabulate_kept() const {
    std::vector<Statistic> statistics(kept_.size());
    parallel_for(static_cast<int>(kept_.size()), threads_,
                 [&](int i) { statistics[i] = tabulate(kept_[i], targets_); });
    return statistics;
  }

  /// Gives the single columns that are worth a try, and sets up the terms that they must add to.
  std::vector<Term> find_keys(const std::vector<StatisticColumn>& columns) {
    std::vector<Term> singles;
    std::vector<const StatisticColumn*> numbers;
    for (const StatisticColumn& column : columns) {
      if (!column.is_category && numbers.size() < most_keys_) numbers.push_back(&column);
      if (!column.is_category) continue;
      Key key = exact_key(column, column.read());
      std::vector<Term>& terms = key.levels > kFewLevels ? singles : base_;
      // Levels are numbered as they appear, so a column that only renames another has its codes.
      const bool is_twin = std::ranges::count(categories_, key.codes, &Key::codes) > 0;
      if (key.levels == 1 || is_twin || terms.size() >= most_keys_) continue;
      categories_.push_back(key);
      terms.push_back({std::move(key)});
    }
    std::vector<std::vector<float>> samples;
    for (const StatisticColumn* column : numbers) {
      const std::vector<float> values = column->read();
      const auto bins = static_cast<int>(base_.size() + samples.size());
      if (!may_have_spikes(samples.emplace_back(sorted_sample(values)))) continue;
      singles.push_back({.key = exact_key(*column, values), .bins = bins});
    }
    for (std::size_t i = 0; i < numbers.size() && !singles.empty(); ++i) {
      base_.push_back({binned_key(numbers[i]->read(), samples[i])});
    }
    return singles;
  }

  /// The pairs that include a category of many levels, those of the first columns first.
  std::vector<Term> find_pairs() {
    std::ranges::stable_sort(categories_, std::greater(), [&](const Key& key) {
      const auto term =
          std::ranges::find(kept_, key.columns, [](const Term& t) { return t.key.columns; });
      return term == kept_.end() ? 0 : term->gain;
    });
    std::vector<Term> pairs;
    std::size_t tries = kept_.size() < most_kept_ ? most_keys_ / 2 : 0;
    for (std::size_t j = 1; j < categories_.size(); ++j) {
      for (std::size_t i = 0; i < j && tries > 0; ++i) {
        const int more = std::max(categories_[i].levels, categories_[j].levels);
        if (more <= kFewLevels) continue;
        --tries;
        Key key = pair_key(categories_[i], categories_[j]);
        // Where one column decides the other, the pair is only that column again.
        if (key.levels > more + more / 50) pairs.push_back({std::move(key)});
      }
    }
    return pairs;
  }

  /// Keeps the candidates that gain most, and fits them with those that were kept before.
  void choose(AdditiveModel& model, std::vector<Term> candidates) {
    parallel_for(static_cast<int>(candidates.size()), threads_, [&](int i) {
      Term& term = candidates[i];
      model.measure(term);
      if (term.bins < 0) return;
      // Spikes are what the stretches cannot explain, however closely those are fitted.
      Term stretches{base_[term.bins].key};
      model.measure(stretches);
      term.gain -= std::max(stretches.gain, 0.0) + kLeastGainOfSpikes +
                   kSlopeWithinBins * model.size_of(base_[term.bins]);
    });
    std::ranges::stable_sort(candidates, std::greater(), &Term::gain);
    const double least =
        std::max(kLeastGain, kLeastGainPerRow * static_cast<double>(targets_.rows()));
    const std::size_t before = kept_.size();
    for (Term& term : candidates) {
      const std::size_t levels = term.key.columns.size() > 1 ? term.key.levels : 0;
      if (!(term.gain > least) || kept_.size() == most_kept_ || levels > pair_levels_) continue;
      pair_levels_ -= levels;
      kept_.push_back(std::move(term));
    }
    if (kept_.size() > before) fit_kept(model);
  }

  /// Short steps share an effect among the keys that could each explain it.
  void fit_kept(AdditiveModel& model) {
    sweep(model, kept_, 0.3f);
    sweep(model, kept_, 0.7f);
    sweep(model, base_, 1);
    sweep(model, kept_, 1);
  }

  static void sweep(AdditiveModel& model, std::vector<Term>& terms, float rate) {
    for (Term& term : terms) model.improve(term, rate);
  }

  const FoldedTargets& targets_;
  int threads_;
  std::size_t most_kept_, most_keys_, pair_levels_;
  std::vector<Key> categories_;
  std::vector<Term> base_, kept_;
};

}  // namespace

std::vector<Statistic> learn_statistics(const std::vector<StatisticColumn>& columns,
                                        const FoldedTargets& targets, int most_features,
                                        int threads) {
  return Search(targets, most_features, threads).run(columns);
}

std::vector<Statistic> relearn_statistics(const std::vector<StatisticColumn>& columns,
                                          const std::vector<std::vector<int>>& keys,
                                          std::span<const Statistic> like,
                                          const FoldedTargets& targets, int most_features,
                                          int threads) {
  return Search(targets, most_features, threads).repeat(columns, keys, like);
}

}  // namespace moonlet
