#include "moonlet/fit/learnt_features.hpp"

#include <unordered_map>
#include <unordered_set>

#include "moonlet/fit/features/target_statistics.hpp"
#include "moonlet/fit/features/text_learner.hpp"
#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

constexpr int kMostStatisticOutputs = 8;
constexpr int kMostTextOutputs = 24;
/// Each output takes 32 bytes for each row, and as much again for each level.
constexpr std::size_t kMostRowsTimesOutputs = 2'000'000;
/// An array must become a table first, at 8 bytes a cell.
constexpr std::size_t kMostArrayCells = 4'000'000;
/// Where the model will meet both known and new groups, one row in so many trains as a new one's.
constexpr double kRowsPerNewGroupRow = 6;
constexpr std::size_t kSketchRows = 256;
/// Further training shrugs off one row in so many whose features know its target.
constexpr int kRowsPerKnownRow = 20;

/// Folds that follow the split, so that a row's features know no more than a scored row's will.
/// Unless `by_group`, they know the other rows of its group, even of one that is held out whole.
std::vector<std::uint8_t> deal_folds(const Chunk& chunk, const HoldOut& hold_out,
                                     const Split& split, bool has_one_fold, bool by_group,
                                     std::uint64_t seed) {
  const std::vector<Place> places = hold_out.places(chunk);
  const std::vector<std::uint64_t> copies = split.row_keys(chunk);
  const auto groups = by_group ? split.group_keys(chunk) : std::vector<std::uint64_t>();
  std::vector<double> times, earlier;
  if (split.time) times = split.time->times(chunk.examples.table);
  for (std::size_t row = 0; row < times.size(); ++row) {
    if (places[row].fold != 0 && !std::isnan(times[row])) earlier.push_back(times[row]);
  }
  std::ranges::sort(earlier);
  std::array<double, kFeatureFolds - 1> cuts = {};
  for (std::size_t i = 0; i < cuts.size() && !earlier.empty(); ++i)
    cuts[i] = earlier[(i + 1) * earlier.size() / kFeatureFolds];

  std::vector<std::uint8_t> folds(chunk.rows(), kHeldOutFold);
  for (std::size_t row = 0; row < folds.size(); ++row) {
    if (has_one_fold && places[row].fold == 0 && (by_group || !places[row].with_whole_group))
      continue;
    if (split.time) {
      folds[row] = std::ranges::upper_bound(cuts, times[row]) - cuts.begin();
      continue;
    }
    const std::uint64_t key = by_group       ? groups[row]
                              : split.copies ? copies[row]
                                             : chunk.position(row);
    folds[row] = static_cast<std::uint8_t>(unit_hash(key, ~mix_bits(seed)) * kFeatureFolds);
  }
  return folds;
}

/// What was learnt, in plain arrays that can go to other ranks.
struct Findings {
  struct Text {
    std::string letters, folded;
    std::vector<std::string> terms;
    std::vector<float> vectors;
    int piece_length = 0, width = 0;
  };
  std::vector<Text> texts;  ///< For each column. Most have no terms.
  std::vector<Statistic> statistics;
  std::vector<std::vector<float>> out_of_fold;

  void serialize(StateArchive& archive) {
    archive.size_of(texts);
    for (Text& text : texts) {
      archive.list(text.letters);
      archive.list(text.folded);
      archive.lists(text.terms);
      archive.list(text.vectors);
      archive.values(text.piece_length, text.width);
    }
    archive.size_of(statistics);
    for (Statistic& statistic : statistics) {
      archive.list(statistic.columns);
      archive.list(statistic.first_rows);
      archive.list(statistic.values);
      archive.list(statistic.unseen);
    }
    archive.lists(out_of_fold);
  }
};

/// The cells of one of the encoder's columns.
struct Input {
  const Column& cells;
  bool is_text;
  std::vector<std::uint32_t> rows_of_code = {};  ///< Of a text: the rows that are learnt from.

  bool may_list(std::int32_t code) const {
    return !is_text || rows_of_code[code] >= kFewestRowsOfText;
  }
};

std::vector<float> raw_values(const Input& input) {
  std::vector<float> values(input.cells.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    const double x = cell_of(input.cells, row);
    values[row] = input.cells.is_gap(row) ? NAN
                  : !input.cells.is_category() || input.may_list(input.cells.codes[row])
                      ? LookupTable::key_of(x)
                      : -1;
  }
  return values;
}

/// The rows that features are learnt from.
struct Sample {
  std::vector<Input> inputs;
  TargetValues targets;
  std::vector<std::uint8_t> folds;

  FoldedTargets folded(int most_outputs) const {
    const std::size_t affordable = kMostRowsTimesOutputs / targets.rows;
    return {targets, folds, static_cast<int>(std::clamp<std::size_t>(affordable, 2, most_outputs))};
  }

  std::vector<StatisticColumn> statistic_columns() const {
    std::vector<StatisticColumn> columns;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const Input& input = inputs[i];
      if (input.cells.is_date()) continue;
      columns.push_back({i, input.cells.is_category(), [&input] { return raw_values(input); }});
    }
    return columns;
  }
};

Findings find(const Sample& sample, const EncodingRules& rules, const Job& job) {
  Findings found{std::vector<Findings::Text>(sample.inputs.size()), {}, {}};
  for (std::size_t i = 0; i < sample.inputs.size(); ++i) {
    if (!sample.inputs[i].is_text) continue;
    auto learnt = learn_text(sample.inputs[i].cells, sample.folded(kMostTextOutputs),
                             job.memory.budget(budget::kGathered), job.options.threads);
    if (!learnt) continue;
    const Vocabulary& vocabulary = learnt->vocabulary;
    found.texts[i] = {text_of(vocabulary.alphabet().letters()),
                      text_of(vocabulary.alphabet().folded()),
                      vocabulary.terms(),
                      vocabulary.vectors(),
                      vocabulary.piece_length(),
                      vocabulary.width()};
    found.out_of_fold.push_back(std::move(learnt->out_of_fold));
  }
  if (rules.most_statistics == 0) return found;
  found.statistics =
      learn_statistics(sample.statistic_columns(), sample.folded(kMostStatisticOutputs),
                       rules.most_statistics, job.options.threads);
  for (Statistic& statistic : found.statistics)
    found.out_of_fold.push_back(std::move(statistic.out_of_fold));
  return found;
}

/// The sum over all terms of the size of one of their values.
double size_of_values(const Vocabulary& vocabulary, std::size_t index) {
  double sum = 0;
  for (std::size_t i = index; i < vocabulary.vectors().size(); i += vocabulary.width() + 1)
    sum += std::abs(vocabulary.vectors()[i]);
  return sum;
}

/// A vocabulary's values for each row, but with those that know the target learnt anew.
std::vector<float> text_again(const Vocabulary& vocabulary, const Column& cells,
                              const FoldedTargets& targets, const Job& job) {
  const auto learnt =
      learn_text(cells, targets, job.memory.budget(budget::kGathered), job.options.threads);
  const std::size_t width = vocabulary.width();
  std::vector<float> values(cells.size() * width);
  if (!learnt) return values;
  // Other folds give other scales, which the vectors of the same terms show.
  std::vector<float> factors(std::min(targets.outputs.size(), width), 1);
  const Vocabulary& anew = learnt->vocabulary;
  for (std::size_t c = 0; c < factors.size() && anew.terms() == vocabulary.terms(); ++c) {
    if (const double size = size_of_values(anew, c); size > 0)
      factors[c] = static_cast<float>(size_of_values(vocabulary, c) / size);
  }
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (cells.is_gap(row)) continue;
    vocabulary.embed(cells.categories[cells.codes[row]], &values[row * width]);
    for (std::size_t c = 0; c < factors.size(); ++c)
      values[row * width + c] = factors[c] * learnt->out_of_fold[row * anew.width() + c];
  }
  return values;
}

/// Out-of-fold values for an encoder's features, for rows that it has learnt them from. Gives
/// nothing if they would not fit in the same places. `like` is as for `relearn_statistics`.
Findings find_again(const Sample& sample, const Encoder& encoder, std::span<const Statistic> like,
                    const Job& job) {
  Findings found;
  for (std::size_t i = 0; i < sample.inputs.size(); ++i) {
    if (!encoder.columns()[i].vocabulary) continue;
    found.out_of_fold.push_back(text_again(*encoder.columns()[i].vocabulary, sample.inputs[i].cells,
                                           sample.folded(kMostTextOutputs), job));
  }
  std::vector<std::vector<int>> keys;
  for (const LookupTable& table : encoder.lookups()) {
    const auto is_date = [&](int i) { return sample.inputs[i].cells.is_date(); };
    if (std::ranges::any_of(table.columns, is_date)) return {};
    keys.push_back(table.columns);
  }
  if (keys.empty()) return found;
  found.statistics = relearn_statistics(sample.statistic_columns(), keys, like,
                                        sample.folded(kMostStatisticOutputs),
                                        EncodingRules().most_statistics, job.options.threads);
  for (std::size_t t = 0; t < keys.size(); ++t) {
    Statistic& statistic = found.statistics[t];
    if (statistic.columns != keys[t] ||
        std::ssize(statistic.unseen) != encoder.lookups()[t].width())
      return {};
    found.out_of_fold.push_back(std::move(statistic.out_of_fold));
  }
  return found;
}

/// Gives a few training rows a new group's values, or networks would rely on statistics that a new
/// group lacks. Every group keeps rows with its own, and so do all that are scored as known.
void train_some_as_new(const Chunk& chunk, std::span<const Place> places, std::uint64_t seed,
                       LearntValues& values) {
  for (std::size_t row = 0; row < chunk.rows(); ++row) {
    if (places[row].fold != Place::kNever && !places[row].with_whole_group) continue;
    if (unit_hash(chunk.position(row), mix_bits(seed)) * kRowsPerNewGroupRow >= 1) continue;
    for (std::size_t p = 0; p < values.as_new_groups.parts.size(); ++p) {
      const std::vector<float>& part = values.as_new_groups.parts[p];
      const std::size_t width = part.size() / chunk.rows();
      std::copy_n(&part[row * width], width, &values.for_training.parts[p][row * width]);
    }
  }
}

/// Makes the classes those that an earlier model's features were learnt for. Others get no weight.
void use_earlier_classes(const Decoder& earlier, const Decoder& decoder, TargetValues& targets) {
  const NameIndex known(earlier.classes);
  targets.width = earlier.width();
  targets.weights.resize(targets.rows, 1);
  for (std::size_t row = 0; row < targets.labels.size(); ++row) {
    const std::int32_t label = known.find(decoder.classes[targets.labels[row]]);
    targets.labels[row] = std::max(label, 0);
    if (label < 0) targets.weights[row] = 0;
  }
}

/// A hash of each row's inputs and target, in rising order and without repeats.
std::vector<std::uint32_t> hash_rows(const std::vector<Input>& inputs, const Column& target) {
  std::vector<std::uint64_t> hashes(target.size());
  const auto add = [&](const Column& cells) {
    std::vector<std::uint64_t> of_code = {0};
    for (const std::string& text : cells.categories) of_code.push_back(TermScanner::hash(text));
    for (std::size_t row = 0; row < hashes.size(); ++row) {
      const std::uint64_t cell =
          cells.is_category()
              ? of_code[cells.codes[row] + 1]
              : std::bit_cast<std::uint32_t>(LookupTable::key_of(cells.values[row]));
      hashes[row] = mix_bits(hashes[row] + cell + 1);
    }
  };
  for (const Input& input : inputs) add(input.cells);
  add(target);
  std::vector<std::uint32_t> sorted(hashes.begin(), hashes.end());
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return sorted;
}

/// Keeps only the whole texts that several rows have, and adds the vocabulary if there is one.
void make_text_column(const Input& input, Findings::Text found, const EncodingRules& rules,
                      ColumnEncoding& column) {
  std::unordered_set<std::string_view> is_common;
  for (std::int32_t code = 0; code < std::ssize(input.rows_of_code); ++code) {
    if (input.may_list(code)) is_common.insert(input.cells.categories[code]);
  }
  column.pools_rare |= std::erase_if(column.categories, [&](const std::string& text) {
                         return !is_common.contains(text);
                       }) > 0;
  column.as_index &= std::ssize(column.categories) > rules.index_above;
  if (found.terms.empty()) return;
  column.vocabulary = std::make_shared<const Vocabulary>(Alphabet(found.letters, found.folded),
                                                         found.piece_length, std::move(found.terms),
                                                         found.width, std::move(found.vectors));
}

/// Gives the encoder's key for each cell. A category that the column lacks is added to it.
class KeyMaker {
 public:
  KeyMaker(const Column& cells, ColumnEncoding& column)
      : cells_(cells), column_(column), key_of_code_(cells.categories.size(), -1) {
    std::unordered_map<std::string_view, int> known;
    for (const std::string& text : column.categories) known.emplace(text, known.size());
    for (std::size_t code = 0; code < key_of_code_.size(); ++code) {
      if (const auto found = known.find(cells.categories[code]); found != known.end())
        key_of_code_[code] = found->second;
    }
  }

  float key_of(std::size_t row) {
    if (cells_.is_gap(row)) return LookupTable::kGapKey;
    if (!cells_.is_category()) return LookupTable::key_of(cells_.values[row]);
    int& key = key_of_code_[cells_.codes[row]];
    if (key < 0) {
      key = static_cast<int>(column_.categories.size());
      column_.categories.push_back(cells_.categories[cells_.codes[row]]);
      ++column_.without_slots;
    }
    return static_cast<float>(key);
  }

 private:
  const Column& cells_;
  ColumnEncoding& column_;
  std::vector<int> key_of_code_;
};

Encoder with_statistics(std::vector<ColumnEncoding> columns, const std::vector<Input>& inputs,
                        const std::vector<Statistic>& statistics) {
  std::unordered_map<int, KeyMaker> makers;
  std::vector<LookupTable> tables;
  for (const Statistic& statistic : statistics) {
    std::vector<std::pair<std::array<float, 2>, std::size_t>> levels(statistic.first_rows.size());
    for (std::size_t k = 0; k < statistic.columns.size(); ++k) {
      const int i = statistic.columns[k];
      KeyMaker& maker = makers.try_emplace(i, inputs[i].cells, columns[i]).first->second;
      for (std::size_t level = 0; level < levels.size(); ++level) {
        levels[level].first[k] = maker.key_of(statistic.first_rows[level]);
        levels[level].second = level;
      }
    }
    std::ranges::sort(levels);
    LookupTable& table =
        tables.emplace_back(LookupTable{statistic.columns, {}, {}, statistic.unseen});
    for (const auto& [keys, level] : levels) {
      std::copy_n(keys.begin(), table.columns.size(), std::back_inserter(table.keys));
      std::copy_n(&statistic.values[level * table.width()], table.width(),
                  std::back_inserter(table.vectors));
    }
  }
  return Encoder(std::move(columns), std::move(tables));
}

}  // namespace

std::size_t most_learnt_features(const Table& table, const EncodingRules& rules,
                                 const Decisions& decided) {
  std::size_t categories = 0, large = 0;
  for (const std::size_t i : decided.roles.inputs()) {
    categories += table.columns[i].is_category();
    large += table.columns[i].categories.size() > kFewLevels;
  }
  return decided.texts.size() *
             (kTextComponents + std::min(decided.decoder.width(), kMostTextOutputs)) +
         std::min<std::size_t>(3 * large * categories, rules.most_statistics);
}

LearntValues learn_features(const Rows& rows, const HoldOut& hold_out, const Decisions& decided,
                            const Job& job, Encoded& encoded) {
  const RecipePlan& plan = encoded.plan;
  const Model* from = job.context.from;
  const bool has_array = rows.sample().examples.array != nullptr;
  const std::size_t width = encoded.encoder.columns().size();
  if (from) encoded.row_sketch = from->record().row_sketch;
  const bool has_work = from ? !encoded.row_sketch.empty()
                             : plan.encoding.most_statistics > 0 || !decided.texts.empty();
  if (!has_work || (has_array && rows.count() * width > kMostArrayCells)) return {};

  std::vector<ColumnEncoding> columns = encoded.encoder.columns();
  const std::size_t texts =
      decided.texts.size() + std::ranges::count_if(columns, [](const auto& column) {
        return column.vocabulary != nullptr;
      });
  const std::size_t per_row = budget::kBytesPerRow + budget::kBytesPerLearntColumn * width +
                              budget::kBytesPerLearntText * texts;
  const std::size_t most = rows.store() ? rows.store()->sample_size(budget::kSample, per_row) : 0;
  const std::shared_ptr<const Chunk> chunk = rows.gather({}, [&](const Chunk& part) {
    return rows_where(
        part, [&](auto row) { return is_sampled(part.positions[row], most, rows.count()); });
  });
  if (chunk->rows() == 0) return {};
  const Table& table = chunk->examples.table;
  // Other folds than an earlier model had, whose values its networks may know by heart.
  const std::uint64_t seed = job.options.seed + (from != nullptr);
  const auto deal = [&](bool by_group) {
    return deal_folds(*chunk, hold_out, decided.split, plan.folds == 1, by_group, seed);
  };
  Sample sample{{},
                read_clipped_targets(encoded.decoder, decided.bounds, table, job.options.weight),
                deal(decided.split.has_groups() && !decided.split.scores_known_groups)};
  TargetValues& targets = sample.targets;
  if (from) use_earlier_classes(from->decoder(), encoded.decoder, targets);
  const bool learns_held_out = plan.learns_from_every_row || plan.folds > 1;
  if (!learns_held_out) {
    targets.weights.resize(targets.rows, 1);
    const std::vector<Place> places = hold_out.places(*chunk);
    for (std::size_t row = 0; row < targets.rows; ++row) {
      if (places[row].fold != 0) continue;
      sample.folds[row] = kHeldOutFold;
      targets.weights[row] = 0;
    }
  }

  const Table of_array = has_array ? chunk->examples.array->to_table(0, chunk->rows()) : Table();
  const NameIndex names(table.names());
  for (std::size_t i = 0; i < width; ++i) {
    const std::size_t at = has_array ? i : names.require(columns[i].name);
    const Column& cells = (has_array ? of_array : table).columns[at];
    if (cells.type != columns[i].type) return {};  // Then these are not an earlier model's rows.
    const bool is_text = columns[i].vocabulary || std::ranges::count(decided.texts, at) > 0;
    Input& input = sample.inputs.emplace_back(Input{cells, is_text});
    input.rows_of_code.resize(is_text ? cells.categories.size() : 0);
    for (std::size_t row = 0; is_text && row < targets.rows; ++row) {
      if (!cells.is_gap(row) && targets.weight(row) > 0) ++input.rows_of_code[cells.codes[row]];
    }
  }
  const Column& target = table.columns[decided.roles.targets[0]];

  // An earlier model's features are honest for new rows, but know the targets of its own.
  bool makes_tables = !from;
  if (from) {
    const std::vector<std::uint32_t> hashes = hash_rows(sample.inputs, target);
    const std::vector<std::uint32_t>& sketch = encoded.row_sketch;
    const auto within = std::ranges::upper_bound(hashes, sketch.back()) - hashes.begin();
    const auto known = std::ranges::count_if(
        sketch, [&](std::uint32_t hash) { return std::ranges::binary_search(hashes, hash); });
    if (known * kRowsPerKnownRow <= within) return {};
    makes_tables = 10 * known >= 9 * std::ssize(sketch);
  }

  // Unlike processors round differently, so one rank learns for all that divide the rows.
  const auto on_first_rank = [&](const auto& learn) {
    Findings shared = !rows.ranks() || rows.ranks()->rank() == 0 ? learn() : Findings();
    if (rows.ranks())
      rows.ranks()->broadcast([&](StateArchive& archive) { shared.serialize(archive); }, 0);
    return shared;
  };
  Findings found = on_first_rank([&] {
    return from ? find_again(sample, encoded.encoder, {}, job) : find(sample, plan.encoding, job);
  });
  if (found.out_of_fold.empty() && decided.texts.empty()) return {};
  for (std::size_t i = 0; !from && i < width; ++i) {
    if (!sample.inputs[i].is_text) continue;
    make_text_column(sample.inputs[i], std::move(found.texts[i]), plan.encoding, columns[i]);
  }
  if (makes_tables) {
    encoded.encoder = with_statistics(std::move(columns), sample.inputs, found.statistics);
    encoded.row_sketch = hash_rows(sample.inputs, target);
    encoded.row_sketch.resize(std::min(encoded.row_sketch.size(), kSketchRows));
  }
  LearntValues values{{chunk->positions, std::move(found.out_of_fold), chunk->rows()}};
  if (decided.split.scores_known_groups && learns_held_out && !values.for_training.parts.empty()) {
    sample.folds = deal(true);
    Findings by_group =
        on_first_rank([&] { return find_again(sample, encoded.encoder, found.statistics, job); });
    values.as_new_groups = {chunk->positions, std::move(by_group.out_of_fold), chunk->rows()};
    train_some_as_new(*chunk, hold_out.places(*chunk), seed, values);
  }
  return values;
}

}  // namespace moonlet
