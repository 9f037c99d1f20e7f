#include "moonlet/fit/features/free_text.hpp"

#include <algorithm>
#include <unordered_map>

#include "moonlet/columns/vocabulary.hpp"
#include "moonlet/io/cell_text.hpp"

namespace moonlet {
namespace {

constexpr std::size_t kSampleTexts = 500;
constexpr std::size_t kSampleBytes = 256;  ///< Of each text.
/// Up to this many levels that repeat are learnt well enough one by one.
constexpr std::size_t kFewTexts = 50;
/// Language reuses its spellings. Random letters share few pieces, and serial codes share the same
/// few in every text.
constexpr double kLeastSharedFraction = 0.25;
constexpr int kFewestSharedPieces = 20;
constexpr int kPieceLength = 4;

}  // namespace

bool is_free_text(const Column& column) {
  const std::size_t distinct = column.categories.size();
  std::vector<std::string_view> texts;
  std::size_t phrases = 0;
  for (std::size_t i = 0; i < distinct; i += 1 + distinct / kSampleTexts) {
    texts.push_back(std::string_view(column.categories[i]).substr(0, kSampleBytes));
    phrases += texts.back().find(' ') != std::string_view::npos;
  }
  const bool repeats = 2 * distinct <= column.size() - column.count_gaps();
  if (repeats && (distinct <= kFewTexts || 2 * phrases < texts.size())) return false;

  struct Piece {
    std::size_t texts = 0, last_text = SIZE_MAX;
  };
  std::unordered_map<std::uint64_t, Piece> pieces;
  const Alphabet alphabet = Alphabet::of(texts);
  double all = 0;
  for (std::size_t t = 0; t < texts.size(); ++t) {
    TermScanner scanner(kPieceLength);
    int since_digit = kPieceLength;
    const auto count = [&](std::uint64_t hash, int length) {
      if (length != kPieceLength) return;
      ++all;
      if (since_digit < kPieceLength) return;
      Piece& piece = pieces[hash];
      piece.texts += std::exchange(piece.last_text, t) != t;
    };
    for (std::string_view rest = texts[t]; !rest.empty();) {
      since_digit = is_digit(rest[0]) ? 0 : since_digit + 1;
      scanner.push(alphabet.fold(take_letter(rest)), count);
    }
    scanner.push(' ', count);
  }
  int shared = 0;
  double of_shared = 0;
  for (const auto& [hash, piece] : pieces) {
    if (piece.texts < 2 || 10 * piece.texts > 9 * texts.size()) continue;
    ++shared;
    of_shared += static_cast<double>(piece.texts);
  }
  return shared >= kFewestSharedPieces && of_shared >= kLeastSharedFraction * all;
}

}  // namespace moonlet
