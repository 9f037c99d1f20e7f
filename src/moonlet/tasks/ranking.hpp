#pragma once

#include <cstdint>
#include <vector>

#include "moonlet/tasks/scores.hpp"

namespace moonlet {

/// How well probabilities rank each class's rows above the others. It is exact up to
/// `kMostProbabilities`; beyond that, it keeps a random sample of the rows.
class Ranking {
 public:
  static constexpr std::size_t kMostProbabilities = 8'000'000;

  explicit Ranking(int width) : width_(width) {}

  /// `is_true(j)` says whether the row belongs to class or label j.
  template <class IsTrue>
  void add(const double* probabilities, double weight, const IsTrue& is_true) {
    const std::uint32_t key = next_key();
    if ((key & dropped_bits_) != 0) return;
    rows_.push_back({key, static_cast<float>(weight)});
    for (int j = 0; j < width_; ++j) {
      const auto probability = static_cast<float>(probabilities[j]);
      signed_probabilities_.push_back(is_true(j) ? probability : -probability);
    }
    if (signed_probabilities_.size() > kMostProbabilities) halve();
  }

  struct Areas {
    double auc = kUnknown;
    double average_precision = kUnknown;
    std::vector<RocPoint> roc = {};
  };
  std::vector<Areas> areas() const;

 private:
  struct Row {
    std::uint32_t key;
    float weight;
  };
  std::uint32_t next_key();
  void halve();

  int width_;
  std::uint32_t seen_ = 0;
  std::uint32_t dropped_bits_ = 0;
  std::vector<Row> rows_;
  std::vector<float> signed_probabilities_;  ///< The sign bit marks a row that does not belong.
};

}  // namespace moonlet
