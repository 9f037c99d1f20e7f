// From the rows in memory to folds and features.

#include <numeric>

#include "moonlet/fit/encoded_rows.hpp"
#include "moonlet/fit/fitting.hpp"
#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/fit/splits/copied_rows.hpp"
#include "moonlet/io/number_text.hpp"

namespace moonlet {
namespace {

double bytes_of(const Examples& examples) {
  std::size_t bytes = examples.array ? examples.array->bytes.size() : 0;
  for (const Column& column : examples.table.columns) {
    bytes += std::span(column.values).size_bytes() + std::span(column.codes).size_bytes();
    for (const std::string& text : column.categories) bytes += budget::kBytesPerText + text.size();
  }
  return static_cast<double>(bytes);
}

}  // namespace

std::size_t Fitting::most_features() const {
  if (!encoder_.columns().empty()) return encoder_.width();
  if (from_) return from_->encoder().width();
  if (examples_.array) return examples_.array->columns();
  std::size_t features = 0;
  for (const std::size_t i : roles_.inputs()) {
    features += EncoderLearner::most_features(plan_.encoding, table_.columns[i]);
  }
  return features;
}

std::size_t Fitting::bytes_per_row() const {
  // Stored rows' classes need no outputs, unless they are held out.
  const bool has_outputs = !store_ || decoder_.task != Task::CLASSIFY;
  return budget::kBytesPerRow + most_features() * sizeof(float) +
         (has_outputs ? decoder_.width() * budget::kBytesPerTarget : 0);
}

std::size_t Fitting::bytes_per_scored_row() const {
  return bytes_per_row() + decoder_.width() * budget::kBytesPerOutput;
}

bool Fitting::fits_in_memory() const {
  const auto rows = static_cast<double>(truth_.rows);
  const double judged = std::min(rows * decoder_.width(), budget::kMostJudgedOutputs);
  const double encoded =
      rows * static_cast<double>(bytes_per_row()) + judged * budget::kBytesPerOutput;
  const double others = has_validation() ? budget::kScoredRows : 0;
  return encoded <= static_cast<double>(memory_.budget(1 - budget::kNetworks - others)) &&
         encoded + bytes_of(examples_) <=
             static_cast<double>(memory_.budget(budget::kTableAndFeatures - others));
}

void Fitting::prepare_table() {
  if (has_validation()) {
    read_validation_rows();
    hold_out_validation_rows();
  } else {
    splitter_.emplace(split_, table_, truth_, decoder_.task);
    Rows groups;
    if (may_keep_copies_together()) {
      groups = examples_.array ? find_copied_rows(*examples_.array, table_, roles_.targets)
                               : find_copied_rows(table_, roles_.inputs(), roles_.targets);
    }
    if (!groups.empty()) {
      note_copies();
      splitter_->keep_together(std::move(groups));
    }
    folds_ = make_folds(0);
  }

  // Scaling comes from the rows that the saved network learns from, and no others.
  const Rows& rows = plan_.learns_from_every_row ? learnable_ : folds_[0].train;
  TargetMoments moments;
  moments.add(decoder_, truth_, rows);
  learn_targets(moments, /*continues=*/from_ != nullptr, decoder_);
  weigh_by_baseline();
  if (from_) {
    encoder_ = from_->encoder();
  } else {
    EncoderLearner learner(plan_.encoding, encoded_columns(), rows.size(), options_.threads);
    learn_encoding(examples_, rows, learner);
    encoder_ = learner.finish();
  }
  encode({});
}

/// In the table, or in the array.
std::vector<std::size_t> Fitting::encoded_columns() const {
  std::vector<std::size_t> columns;
  if (examples_.array) {
    columns.resize(examples_.array->columns());
    std::iota(columns.begin(), columns.end(), 0);
  } else if (from_) {
    const NameIndex names(table_.names());
    for (const ColumnSchema& column : input_schema()) columns.push_back(names.require(column.name));
  } else {
    columns = roles_.inputs();
  }
  return columns;
}

bool Fitting::may_keep_copies_together() const {
  return !options_.split && split_.kind == SplitRule::RANDOM;
}

void Fitting::note_copies() {
  note(
      "Many rows are copies of others, so a row is held out together with its copies. --split "
      "random overrides that.");
}

std::vector<Fold> Fitting::make_folds(int repeat) const {
  if (!splitter_) return folds_;
  constexpr std::uint32_t kSplitStream = 0x5711;
  return splitter_->folds(plan_.folds, plan_.held_out_fraction,
                          Random(options_.seed).stream(kSplitStream + repeat));
}

void Fitting::read_validation_rows() {
  if (!context_.validation) read_validation_ = context_.read_validation(input_schema(), decoder_);
  const Examples& all = validation_rows();
  check_examples(all);
  const std::size_t rows = all.table.rows();
  const std::size_t most =
      std::max<std::size_t>(memory_.budget(budget::kScoredRows) / bytes_per_scored_row(), 100);
  if (rows <= most) return;
  Rows some = first_rows(rows);
  std::erase_if(some, [&](std::uint32_t row) { return !is_sampled(~row, most, rows); });
  PieceJoiner sample(some.size());
  sample.add(all, some);
  read_validation_ = sample.take().examples;
  note("The validation rows do not fit in memory, so a random sample of them is scored.");
}

/// They follow the other rows.
void Fitting::hold_out_validation_rows() {
  const Examples& validation = validation_rows();
  TargetValues more = read_truth(decoder_, validation.table, options_.weight);
  check_learnable(decoder_, more, validation.table);
  clip_outliers(find_target_bounds(decoder_, more, task_options(options_)), validation.table, more);
  folds_ = {{learnable_, {}}};
  for (std::size_t row = 0; row < more.rows; ++row) {
    if (more.has_gap(row) || (!more.labels.empty() && more.labels[row] < 0)) continue;
    folds_[0].held_out.push_back(static_cast<std::uint32_t>(truth_.rows + row));
  }
  if (folds_[0].held_out.empty()) throw Error("no validation row has a target that training has");
  if (const std::size_t unused = more.rows - folds_[0].held_out.size(); unused > 0) {
    note("The score leaves out " + count_of(unused, "validation row") +
         " with no target, or with a class that training lacks.");
  }
  truth_.append(more);
  for (std::int32_t& label : truth_.labels) label = std::max(label, 0);
}

void Fitting::weigh_by_baseline() {
  weigh_classes(task_options(options_), decoder_);
  if (has_rare_class(decoder_) && decoder_.positive >= 0 && !decoder_.threshold &&
      decoder_.class_weights.empty()) {
    note("Only " + rounded_text(100 * decoder_.baseline[decoder_.positive], 2) + "% of rows are " +
         in_quotes(decoder_.classes[decoder_.positive]) +
         ". To find more of them, for more false alarms, use --threshold or --class-weight "
         "balanced.");
  }
}

void Fitting::encode(UnusualRows unusual) {
  const std::size_t width = encoder_.width();
  features_ = std::make_unique_for_overwrite<float[]>(truth_.rows * width);
  const bool is_new = from_ && !store_;  // A census has counted a store's.
  encode_examples(encoder_, examples_, features_.get(), options_.threads,
                  is_new ? &unusual : nullptr);
  if (has_validation()) {
    encode_examples(encoder_, validation_rows(), &features_[table_.rows() * width],
                    options_.threads, &unusual);
  }
  for (Message& line : unusual.notes()) note(std::move(line));
  if (context_.on_start) context_.on_start(encoder_, decoder_, record_);
  if (split_.kind == SplitRule::TIME) {
    const Column& time = table_.columns[table_.index_of(split_.column)];
    times_ = as_times(time, is_month_first(time)).values;
  }
  examples_ = Table();
  read_validation_.reset();
  release_free_memory();
}

}  // namespace moonlet
