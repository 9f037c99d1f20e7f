#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "moonlet/fit/held_out.hpp"
#include "moonlet/fit/roles.hpp"
#include "moonlet/fit/rows/stored_rows.hpp"
#include "moonlet/fit/splits/splits.hpp"
#include "moonlet/tasks/target_outliers.hpp"

namespace moonlet {

/// One `Model::fit`: everything around a recipe, from raw rows to the scored and calibrated model.
///
/// Rows that do not fit in memory are in `store_`. `examples_` then holds a sample of them, first
/// for the decisions, and later with the held-out rows, so that both kinds of table go one way.
class Fitting {
 public:
  /// With a store, `examples` is its shape.
  Fitting(Examples examples, std::unique_ptr<RowStore> store, FitOptions options,
          const FitContext& context);

  Model run();

 private:
  using Rows = std::vector<std::uint32_t>;

  void note(Message line) { record_.notes.push_back(std::move(line)); }
  bool has_validation() const { return context_.validation || context_.read_validation; }
  const Examples& validation_rows() const {
    return read_validation_ ? *read_validation_ : *context_.validation;
  }

  // fitting_decisions.cpp: what the columns are for, and what the task is.
  void decide();
  void drop_rows_without_targets();
  void normalize_inputs();
  void choose_split();
  void look_for_groups();
  void choose_task();
  void clip_outliers(std::span<const TargetBounds> bounds, const Table& table, TargetValues& truth);
  void choose_inputs();
  void make_plan();
  void leave_out(std::size_t column, std::string why);
  std::vector<ColumnSchema> input_schema() const;

  // fitting_rows.cpp: from the rows in memory to folds and features.
  bool fits_in_memory() const;
  void prepare_table();
  std::size_t most_features() const;
  std::size_t bytes_per_row() const;
  std::size_t bytes_per_scored_row() const;
  std::vector<std::size_t> encoded_columns() const;
  bool may_keep_copies_together() const;
  void note_copies();
  std::vector<Fold> make_folds(int repeat) const;
  void read_validation_rows();
  void hold_out_validation_rows();
  void weigh_by_baseline();
  void encode(UnusualRows unusual);

  // stored/fitting_stored.cpp: the same for rows on disk.
  void store_table();
  void draw_sample();
  /// `is_checked` if the table was in memory, so that its targets have had their note.
  void prepare_store(bool is_checked);
  PileSizes rows_that_fit() const;
  HoldOut choose_hold_out();
  void gather_scored_rows(const HoldOut& hold_out, const Census& census);

  // fit.cpp
  Model train();
  std::string scored_rows_text(const FoldOutputs& outputs) const;

  Examples examples_;
  Table& table_;
  std::unique_ptr<RowStore> store_;
  std::vector<std::uint64_t> positions_;  ///< Of a sample's rows in the store.
  FitOptions options_;
  const FitContext& context_;
  const Model* from_;
  Monitor monitor_;
  MemoryBound memory_;
  std::optional<Examples> read_validation_;

  Roles roles_;
  SplitRule split_;
  TargetValues truth_;
  std::vector<TargetBounds> bounds_;
  double largest_weight_ = 0;  ///< If known beyond `truth_`.
  Rows learnable_;
  RecipePlan plan_;
  std::optional<Splitter> splitter_;
  std::vector<Fold> folds_;
  std::vector<double> times_;
  std::unique_ptr<float[]> features_;
  std::optional<StoredRows> stored_;

  Encoder encoder_;
  Decoder decoder_;
  TrainingRecord record_;
};

}  // namespace moonlet
