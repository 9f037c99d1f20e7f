#include "moonlet/columns/vocabulary.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {
namespace {

std::vector<Letter> letters_of(std::string_view text) {
  std::vector<Letter> letters;
  while (!text.empty()) letters.push_back(take_letter(text));
  return letters;
}

/// Adds a character that can be part of a word, in each of its cases.
void add_cases(Letter letter, std::map<std::int32_t, std::int32_t>& folds) {
  const std::string bytes = text_of({&letter, 1});
  utf8proc_int32_t code = -1;
  utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes),
                   &code);
  if (code < 0) return;
  // Letters, marks and numbers follow each other. Other symbols are emoji, among others.
  const utf8proc_category_t kind = utf8proc_category(code);
  const bool in_words = kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_NO;
  if (!in_words && kind != UTF8PROC_CATEGORY_SO) return;
  for (const std::int32_t form : {code, utf8proc_toupper(code), utf8proc_tolower(code)}) {
    folds[form] = utf8proc_tolower(utf8proc_toupper(form));
  }
}

void append_code(std::int32_t code, std::string& text) {
  utf8proc_uint8_t bytes[4];
  text.append(bytes, bytes + utf8proc_encode_char(code, bytes));
}

}  // namespace

std::string text_of(std::span<const Letter> letters) {
  std::string text;
  for (const Letter letter : letters) {
    for (int shift = 24; shift >= 0; shift -= 8) {
      if (letter >> shift != 0) text.push_back(static_cast<char>(letter >> shift));
    }
  }
  return text;
}

Alphabet::Alphabet(std::string_view letters, std::string_view folded)
    : letters_(letters_of(letters)), folded_(letters_of(folded)) {
  if (letters_.empty() || letters_.size() != folded_.size() ||
      std::ranges::adjacent_find(letters_, std::greater_equal<>()) != letters_.end()) {
    throw Error("a text column has an impossible alphabet");
  }
  for (Letter letter = 0; letter < ascii_.size(); ++letter) ascii_[letter] = search(letter);
}

Alphabet Alphabet::of(std::span<const std::string_view> texts) {
  std::map<std::int32_t, std::int32_t> folds;
  for (Letter letter = 1; letter < 128; ++letter) add_cases(letter, folds);
  KeyIndex seen;
  for (std::string_view text : texts) {
    while (!text.empty()) {
      const Letter letter = take_letter(text);
      const std::int32_t next = seen.size();
      if (letter >= 128 && seen.code_of(letter) == next) add_cases(letter, folds);
    }
  }
  std::string letters, folded;
  for (const auto& [from, to] : folds) {
    append_code(from, letters);
    append_code(to, folded);
  }
  return {letters, folded};
}

Letter Alphabet::search(Letter letter) const {
  const auto at = std::ranges::lower_bound(letters_, letter);
  return at != letters_.end() && *at == letter ? folded_[at - letters_.begin()] : ' ';
}

std::uint64_t TermScanner::hash(std::string_view term, std::uint64_t seed) {
  std::uint64_t hash = seed;
  while (!term.empty()) hash = mix(hash, take_letter(term));
  return hash;
}

void KeyIndex::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.code >= 0) slots_[place_of(slot.key)] = slot;
  }
}

Vocabulary::Vocabulary(Alphabet alphabet, int piece_length, std::vector<std::string> terms,
                       int width, std::vector<float> vectors)
    : alphabet_(std::move(alphabet)),
      piece_length_(piece_length),
      terms_(std::move(terms)),
      width_(width),
      vectors_(std::move(vectors)) {
  for (const std::string& term : terms_) index_.code_of(TermScanner::hash(term));
  const bool sound =
      piece_length >= 3 && piece_length <= TermScanner::kLongestPiece && width >= 1 &&
      width <= kMostValues && !terms_.empty() && index_.size() == std::ssize(terms_) &&
      vectors_.size() == terms_.size() * (width + std::size_t{1}) && kernels::all_finite(vectors_);
  if (!sound) throw Error("a text column has an impossible vocabulary");
}

void Vocabulary::embed(std::string_view text, float* values) const {
  std::array<float, kMostValues + 1> sums = {};
  const auto add = [&](std::uint64_t hash, int) {
    const std::int32_t term = index_.find(hash);
    if (term < 0) return;
    const float* vector = &vectors_[term * (width_ + std::size_t{1})];
    for (int i = 0; i <= width_; ++i) sums[i] += vector[i];
  };
  TermScanner scanner(piece_length_);
  while (!text.empty()) scanner.push(alphabet_.fold(take_letter(text)), add);
  scanner.push(' ', add);
  const float norm = std::sqrt(std::max(sums[width_], 1.0f));
  for (int i = 0; i < width_; ++i) values[i] = sums[i] / norm;
}

}  // namespace moonlet
