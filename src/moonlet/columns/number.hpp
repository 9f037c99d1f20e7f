#pragma once

// A number column: one standardised feature, a sine and a cosine for each of its periods, and a
// mark for gaps. Dates build on it.

#include "moonlet/columns/column_kind.hpp"

namespace moonlet {

class NumberLearner : public ColumnLearner {
 public:
  void add(const Column& cells, std::span<const std::uint32_t> rows,
           std::span<const std::uint32_t> sampled) override;
  void serialize(StateArchive& archive) override;
  void merge(const ColumnLearner& other) override;
  void finish(const EncodingRules& rules, ColumnEncoding& column) override;

 protected:
  double first_value() const { return first_; }
  const std::vector<double>& sample() const { return sample_; }

 private:
  void choose_scaling(const EncodingRules& rules, ColumnEncoding& column);

  std::size_t count_ = 0, gaps_ = 0;
  double first_ = 0;  ///< Sums are taken from the first value, to keep their precision.
  double lowest_ = 0, highest_ = 0;
  double sum_ = 0, sum_of_squares_ = 0;
  std::vector<double> sample_;  ///< For quartiles.
};

class NumberKind : public ColumnKind {
 public:
  std::unique_ptr<ColumnLearner> learner() const override;
  std::size_t most_features(const EncodingRules& rules, const Column& cells) const override;
  void read(const ColumnEncoding& column, const NameIndex& categories, const Column& cells,
            std::vector<RawCells>& raw) const override;
  void lower(const ColumnEncoding& column, int input,
             std::vector<EncodingGraph::Node>& nodes) const override;
  std::span<const SavedField> saved_fields() const override;
  std::string values_text(const ColumnEncoding& column) const override;
  double example(const ColumnEncoding& column, std::size_t pick) const override;
  std::optional<double> origin(const ColumnEncoding& column) const override;

 private:
  virtual std::string value_text(double value, int digits) const;
};

}  // namespace moonlet
