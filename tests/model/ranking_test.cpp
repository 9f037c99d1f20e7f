#include "moonlet/model/ranking.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "moonlet/base/random.hpp"
#include "moonlet/model/radix_sort.hpp"

namespace moonlet {
namespace {

TEST(RadixSort, AgreesWithComparing) {
  for (const int count : {0, 63, 64, 1000}) {
    std::vector<float> values;
    for (int i = 0; i < count; ++i) values.push_back(std::ldexp(Random(1).normal(i), i % 90 - 45));
    std::vector<float> wanted = values;
    std::ranges::sort(wanted);
    radix_sort(values);
    EXPECT_EQ(values, wanted);
  }
}

TEST(Ranking, TheAreaIsTheShareOfPairsInOrder) {
  struct Row {
    double probability, weight;
    bool is_true;
  };
  std::vector<Row> rows;
  Ranking ranking(1);
  for (int i = 0; i < 600; ++i) {
    const float draw = Random(1).uniform(i);
    const bool is_true = Random(2).uniform(i) < draw;
    // Ties, among them 0 and 1, and values over many powers of ten.
    const float p = i % 3 == 0 ? std::round(draw * 4) / 4 : std::pow(draw, 9.0f);
    const Row& row = rows.emplace_back(Row{p, 1.0 + i % 4, is_true});
    ranking.add(&row.probability, row.weight, [&](int) { return is_true; });
  }
  double in_order = 0;
  double pairs = 0;
  for (const Row& yes : rows) {
    for (const Row& no : rows) {
      const double weight = yes.is_true && !no.is_true ? yes.weight * no.weight : 0;
      pairs += weight;
      in_order += yes.probability == no.probability  ? weight / 2
                  : yes.probability > no.probability ? weight
                                                     : 0;
    }
  }
  EXPECT_NEAR(ranking.areas()[0].auc, in_order / pairs, 1e-12);
}

}  // namespace
}  // namespace moonlet
