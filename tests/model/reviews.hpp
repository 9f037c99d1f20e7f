#pragma once

#include "moonlet/base/random.hpp"
#include "tests/model/tables.hpp"

namespace moonlet::test {

/// Six words that say nothing, in two scripts, and one that gives the verdict away.
inline std::string review(int row) {
  static const std::vector<std::string> filler = {
      "the",    "parcel", "arrived", "Monday,", "colour", "sister", "bought", "посылка",
      "Пришла", "вчера",  "again!",  "size",    "it's",   "42",     "a"};
  static const std::vector<std::string> verdicts = {"wonderful", "terrible",   "отлично",
                                                    "ужасно",    "delightful", "broken"};
  std::string text;
  for (int i = 0; i < 7; ++i) {
    text += (i > 0 ? " " : "") +
            (i == row % 7 ? verdicts[row % 6] : filler[Random(i).bits(row) % filler.size()]);
  }
  return text;
}

inline Column verdicts(int rows) {
  return texts("liked", rows, [](int row) { return row % 2 == 0 ? "yes" : "no"; });
}

/// Every tenth review is one of two stock phrases.
inline Model review_model() {
  const auto text = [](int row) {
    return row % 20 == 0   ? "Works well"
           : row % 20 == 1 ? "Sent back"
           : row == 2      ? review(row) + " Zebediah"
                           : review(row);
  };
  return Model::fit(table_of({texts("review", 600, text), verdicts(600)}), {.threads = 1});
}

}  // namespace moonlet::test
