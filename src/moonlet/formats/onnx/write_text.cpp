// The ONNX for a text column's vocabulary. A term is a stretch of the folded letters, so ONNX can
// count terms as n-grams of letters.

#include <numeric>

#include "moonlet/columns/vocabulary.hpp"
#include "moonlet/formats/onnx/write.hpp"

namespace moonlet::onnx {
namespace {

/// The tokenizer's marks at the ends, and its padding, are no letters, so they become spaces.
Name write_folded_letters(Builder& builder, const Alphabet& alphabet, const Name& text) {
  const Name letters = builder.node(
      "Tokenizer", {text},
      {{"mark", 1}, {"mincharnum", 1}, {"pad_value", std::string(" ")}, {"separators", Texts{""}}},
      kRuntimeDomain);
  Texts keys;
  for (const Letter letter : alphabet.letters()) keys.push_back(text_of({&letter, 1}));
  const Name folded =
      builder.node("LabelEncoder", {letters},
                   {{"keys_strings", keys},
                    {"values_int64s", Dims(alphabet.folded().begin(), alphabet.folded().end())},
                    {"default_int64", std::int64_t{' '}}},
                   kMlDomain);
  return builder.node("Flatten", {folded});
}

Name write_counts(Builder& builder, const std::vector<std::string>& terms, const Name& letters) {
  std::vector<Dims> letters_by_length, terms_by_length;
  for (std::int64_t i = 0; i < std::ssize(terms); ++i) {
    Dims term;
    for (std::string_view rest = terms[i]; !rest.empty();) term.push_back(take_letter(rest));
    letters_by_length.resize(std::max(letters_by_length.size(), term.size() + 1));
    terms_by_length.resize(letters_by_length.size());
    std::ranges::copy(term, std::back_inserter(letters_by_length[term.size()]));
    terms_by_length[term.size()].push_back(i);
  }
  Dims pool, starts, indexes;
  for (std::size_t length = 1; length < letters_by_length.size(); ++length) {
    starts.push_back(std::ssize(pool));
    std::ranges::copy(letters_by_length[length], std::back_inserter(pool));
    std::ranges::copy(terms_by_length[length], std::back_inserter(indexes));
  }
  return builder.node("TfIdfVectorizer", {letters},
                      {{"mode", std::string("TF")},
                       {"min_gram_length", 1},
                       {"max_gram_length", std::int64_t{std::ssize(starts)}},
                       {"max_skip_count", 0},
                       {"pool_int64s", pool},
                       {"ngram_counts", starts},
                       {"ngram_indexes", indexes}});
}

}  // namespace

Name write_text(Builder& builder, const Vocabulary& vocabulary, const Name& text) {
  const int width = vocabulary.width();
  const Name counts = write_counts(builder, vocabulary.terms(),
                                   write_folded_letters(builder, vocabulary.alphabet(), text));
  const Name sums = builder.node(
      "MatMul",
      {counts, builder.floats(vocabulary.vectors(), {std::ssize(vocabulary.terms()), width + 1})});
  Dims values(width);
  std::iota(values.begin(), values.end(), 0);
  const Name squares =
      builder.node("Max", {builder.columns(sums, width + 1, {width}), builder.scalar(1)});
  return builder.node("Div",
                      {builder.columns(sums, width + 1, values), builder.node("Sqrt", {squares})});
}

}  // namespace moonlet::onnx
