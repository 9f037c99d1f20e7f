// Free text: its terms, which columns hold it, and what is learnt from it.

#include <gtest/gtest.h>

#include "moonlet/columns/vocabulary.hpp"
#include "moonlet/fit/features/free_text.hpp"
#include "moonlet/fit/features/text_learner.hpp"
#include "tests/model/reviews.hpp"

namespace moonlet::test {
namespace {

TEST(Text, ATermCountsWhereverItStandsInTheFoldedText) {
  const std::vector<std::string> terms = {" a ", " red ", " red hat ", " re",
                                          "red", "ed ",   " ёж ",      " ёж"};
  // Each term has a value of its own, and no weight, so the values are the counts.
  std::vector<float> vectors(terms.size() * (terms.size() + 1));
  for (std::size_t i = 0; i < terms.size(); ++i) vectors[i * (terms.size() + 2)] = 1;
  const std::string_view cyrillic[] = {"ёж"};
  const Vocabulary vocabulary(Alphabet::of(cyrillic), 3, terms, static_cast<int>(terms.size()),
                              vectors);
  const std::pair<const char*, std::string> cases[] = {
      {"A RED hat, a red-hat", " a red hat  a red hat "},
      {"red,  hat shredded", " red   hat shredded "},
      {"ЁЖ—ёжик a", " ёж ёж   a "},
      {"", " "},
      {"red\xff", " red "}};
  for (const auto& [text, folded] : cases) {
    std::vector<float> values(terms.size());
    vocabulary.embed(text, values.data());
    for (std::size_t i = 0; i < terms.size(); ++i) {
      float count = 0;
      for (std::size_t at = 0; at < folded.size(); ++at)
        count += folded.compare(at, terms[i].size(), terms[i]) == 0;
      EXPECT_EQ(values[i], count) << '"' << terms[i] << "\" in " << text;
    }
  }
}

std::string scrambled(int row, std::string_view alphabet, int length) {
  std::string text;
  for (int i = 0; i < length; ++i) text += alphabet[Random(i).bits(row) % alphabet.size()];
  return text;
}

std::string surname(int row) {
  static const std::vector<std::string> parts = {"ander", "berg", "son",   "holm", "strom", "lind",
                                                 "gren",  "dahl", "quist", "wall", "nord",  "sten"};
  return parts[row % 12] + parts[row / 12 % 12] + parts[row / 144 % 12];
}

TEST(Text, LanguageIsTextAndCodesAreNot) {
  const auto is_text = [](const std::function<std::string(int)>& value) {
    return is_free_text(texts("c", 1000, value));
  };
  const auto hex = [](int row, int length) { return scrambled(row, "0123456789abcdef", length); };
  EXPECT_TRUE(is_text(review));
  EXPECT_TRUE(is_text(surname));
  EXPECT_TRUE(is_text([](int row) { return review(row % 100); }));
  EXPECT_FALSE(is_text([](int row) { return review(row % 12); }));
  EXPECT_FALSE(is_text([](int row) { return surname(row % 100); }));
  EXPECT_FALSE(is_text(
      [&](int row) { return hex(row, 8) + "-" + hex(~row, 4) + "-" + hex(row + 5000, 12); }));
  EXPECT_FALSE(is_text([](int row) { return "Customer number " + std::to_string(row); }));
  EXPECT_FALSE(is_text([](int row) { return scrambled(row, "abcdefghijklmnopqrstuvwxyz", 10); }));
}

double chance_of_yes(const Model& model, std::string_view text) {
  std::vector<double> raw(model.inputs()), out(2);
  model.encoder().fill_text(0, text, raw.data());
  model.predict(raw, out);
  return out[model.decoder().classes[1] == "yes"];
}

TEST(Text, ATableOfOnlyTextTrainsAndKnowsWordsByTheirSpelling) {
  const std::string bytes = review_model().to_bytes();
  const Model model = Model::from_bytes(bytes);
  const Table fresh =
      table_of({texts("review", 200, [](int row) { return review(row + 4200); }), verdicts(200)});
  EXPECT_GT(evaluate(model, fresh).scores["accuracy"], 0.97);
  EXPECT_GT(chance_of_yes(model, "the parcel arrived wonderfully"), 0.7);
  EXPECT_LT(chance_of_yes(model, "посылка пришла вчера УЖАСНОЕ"), 0.3);

  // What only one row has is nowhere in the file, and what repeats is a category too.
  EXPECT_EQ(bytes.find("ebedia"), std::string::npos);
  EXPECT_EQ(model.encoder().columns()[0].categories,
            (std::vector<std::string>{"Sent back", "Works well"}));
}

TEST(Text, PlainTakesTextOnlyWhenToldTo) {
  Table table = table_of({texts("review", 600, review), noise("x", 600, 1), verdicts(600)});
  EXPECT_EQ(Model::fit(table, quick()).encoder().columns().size(), 1);
  table.columns[0].notation.is_text = true;
  EXPECT_GT(Model::fit(table, quick()).record().scores["accuracy"], 0.95);
}

TEST(Text, ARowsValuesDoNotKnowItsTarget) {
  // Random words, which a ridge regression can learn by heart, and random targets.
  constexpr int kRows = 1400;
  const Column column =
      texts("c", kRows, [](int row) { return scrambled(row, "abcdefghijklm ", 80); });
  TargetValues targets{.rows = kRows, .width = 1};
  std::vector<std::uint8_t> folds;
  for (int row = 0; row < kRows; ++row) {
    targets.values.push_back(Random(7).normal(row));
    folds.push_back(row % 7);
  }
  const LearntText learnt =
      learn_text(column, FoldedTargets(targets, folds, 1), SIZE_MAX, 1).value();
  std::vector<float> values(learnt.vocabulary.width());
  double out_of_fold = 0, by_heart = 0;
  for (int row = 0; row < kRows; ++row) {
    learnt.vocabulary.embed(column.categories[column.codes[row]], values.data());
    by_heart += values[0] * targets.values[row] / kRows;
    out_of_fold += learnt.out_of_fold[row * values.size()] * targets.values[row] / kRows;
  }
  EXPECT_GT(by_heart, 0.5);
  EXPECT_LT(std::abs(out_of_fold), 0.1);
}

}  // namespace
}  // namespace moonlet::test
