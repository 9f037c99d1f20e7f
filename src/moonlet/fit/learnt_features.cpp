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
/// Where the model will meet both known and new groups, one group in so many is new to its lane.
constexpr std::uint64_t kGroupsPerNewGroup = 8;

/// Folds that follow the split, so that a row's features know no more than a scored row's will.
std::vector<std::uint8_t> deal_folds(const Chunk& chunk, const HoldOut& hold_out,
                                     const Split& split, bool has_one_fold, std::uint64_t seed) {
  const std::vector<Place> places = hold_out.places(chunk);
  const std::vector<std::uint64_t> copies = split.row_keys(chunk);
  const auto groups = split.has_groups() ? split.group_keys(chunk) : std::vector<std::uint64_t>();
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
    if (has_one_fold && places[row].fold == 0) continue;
    if (split.time) {
      folds[row] = std::ranges::upper_bound(cuts, times[row]) - cuts.begin();
      continue;
    }
    const bool is_scored_whole = places[row].fold != Place::kNever && places[row].with_whole_group;
    const bool goes_with_group =
        split.has_groups() &&
        (!split.scores_known_groups || is_scored_whole || groups[row] % kGroupsPerNewGroup == 0);
    const std::uint64_t key = goes_with_group ? groups[row]
                              : split.copies  ? copies[row]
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

Findings find(const std::vector<Input>& inputs, const TargetValues& targets,
              const std::vector<std::uint8_t>& folds, const EncodingRules& rules, const Job& job) {
  const auto folded = [&](int most_outputs) {
    return FoldedTargets(targets, folds,
                         static_cast<int>(std::clamp<std::size_t>(
                             kMostRowsTimesOutputs / targets.rows, 2, most_outputs)));
  };
  Findings found{std::vector<Findings::Text>(inputs.size()), {}, {}};
  std::vector<StatisticColumn> columns;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const Input& input = inputs[i];
    if (!input.cells.is_date())
      columns.push_back({i, input.cells.is_category(), [&] { return raw_values(input); }});
    if (!input.is_text) continue;
    auto learnt = learn_text(input.cells, folded(kMostTextOutputs),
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
  found.statistics = learn_statistics(columns, folded(kMostStatisticOutputs), rules.most_statistics,
                                      job.options.threads);
  for (Statistic& statistic : found.statistics)
    found.out_of_fold.push_back(std::move(statistic.out_of_fold));
  return found;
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

Encoder with_findings(std::vector<ColumnEncoding> columns, const std::vector<Input>& inputs,
                      Findings& found, const EncodingRules& rules) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (inputs[i].is_text)
      make_text_column(inputs[i], std::move(found.texts[i]), rules, columns[i]);
  }
  std::unordered_map<int, KeyMaker> makers;
  std::vector<LookupTable> tables;
  for (const Statistic& statistic : found.statistics) {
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

OutOfFold learn_features(const Rows& rows, const HoldOut& hold_out, const Decisions& decided,
                         const Job& job, Encoded& encoded) {
  const RecipePlan& plan = encoded.plan;
  const bool has_array = rows.sample().examples.array != nullptr;
  const std::vector<ColumnEncoding>& columns = encoded.encoder.columns();
  if (job.context.from || (plan.encoding.most_statistics == 0 && decided.texts.empty()) ||
      (has_array && rows.count() * columns.size() > kMostArrayCells)) {
    return {};
  }
  const std::size_t per_row = budget::kBytesPerRow +
                              budget::kBytesPerLearntColumn * columns.size() +
                              budget::kBytesPerLearntText * decided.texts.size();
  const std::size_t most = rows.store() ? rows.store()->sample_size(budget::kSample, per_row) : 0;
  const std::shared_ptr<const Chunk> sample = rows.gather({}, [&](const Chunk& chunk) {
    return rows_where(
        chunk, [&](auto row) { return is_sampled(chunk.positions[row], most, rows.count()); });
  });
  const Examples& examples = sample->examples;
  if (sample->rows() == 0) return {};
  const std::vector<std::uint8_t> folds =
      deal_folds(*sample, hold_out, decided.split, plan.folds == 1, job.options.seed);
  TargetValues targets =
      read_clipped_targets(encoded.decoder, decided.bounds, examples.table, job.options.weight);
  if (!plan.learns_from_every_row) {
    targets.weights.resize(targets.rows, 1);
    for (std::size_t row = 0; row < targets.rows; ++row)
      targets.weights[row] *= folds[row] != kHeldOutFold;
  }

  const Table of_array = has_array ? examples.array->to_table(0, sample->rows()) : Table();
  const NameIndex names(examples.table.names());
  std::vector<Input> inputs;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::size_t at = has_array ? i : names.require(columns[i].name);
    Input& input = inputs.emplace_back(Input{(has_array ? of_array : examples.table).columns[at],
                                             std::ranges::count(decided.texts, at) > 0});
    if (!input.is_text) continue;
    input.rows_of_code.resize(input.cells.categories.size());
    for (std::size_t row = 0; row < targets.rows; ++row) {
      if (!input.cells.is_gap(row) && targets.weight(row) > 0)
        ++input.rows_of_code[input.cells.codes[row]];
    }
  }

  // Unlike processors round differently, so one rank learns for all that divide the rows.
  Findings found;
  if (!rows.ranks() || rows.ranks()->rank() == 0)
    found = find(inputs, targets, folds, plan.encoding, job);
  if (rows.ranks())
    rows.ranks()->broadcast([&](StateArchive& archive) { found.serialize(archive); }, 0);
  if (!found.out_of_fold.empty() || !decided.texts.empty())
    encoded.encoder = with_findings(columns, inputs, found, plan.encoding);
  return {sample->positions, std::move(found.out_of_fold), sample->rows()};
}

}  // namespace moonlet
