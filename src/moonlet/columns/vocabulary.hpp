#pragma once

// Free text to a few numbers.
//
// A text is folded letter by letter through an alphabet, in which any other character is a space,
// and gets a space at each end. A term is a stretch of that: a word (" red "), two words with one
// space between them (" red hat "), or a piece of a word (" re", "red", "ed "). Each occurrence of
// a known term adds its vector. The sums are divided by the square root of the last of them.
// Exports follow this description, and so need no knowledge of Unicode.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace moonlet {

/// A character's UTF-8 bytes, the first one highest.
using Letter = std::uint32_t;

/// Takes the first character off a text that is not empty.
inline Letter take_letter(std::string_view& text) {
  Letter letter = static_cast<unsigned char>(text[0]);
  std::size_t size = 1;
  for (; size < text.size() && (text[size] & 0xC0) == 0x80; ++size) {
    letter = letter << 8 | static_cast<unsigned char>(text[size]);
  }
  text.remove_prefix(size);
  return letter;
}

std::string text_of(std::span<const Letter> letters);

/// The characters that words are made of, and the one that stands for each in all its cases.
class Alphabet {
 public:
  Alphabet() = default;
  /// Throws unless `letters` rise, and `folded` has as many.
  Alphabet(std::string_view letters, std::string_view folded);
  /// The letters, marks and digits of ASCII and of these texts.
  static Alphabet of(std::span<const std::string_view> texts);

  const std::vector<Letter>& letters() const { return letters_; }
  const std::vector<Letter>& folded() const { return folded_; }
  Letter fold(Letter letter) const { return letter < 128 ? ascii_[letter] : search(letter); }

 private:
  Letter search(Letter letter) const;

  std::vector<Letter> letters_, folded_;
  std::array<Letter, 128> ascii_ = {};
};

/// Finds the terms of a folded text, in one pass and with no memory of its own.
class TermScanner {
 public:
  static constexpr int kLongestPiece = 4;
  static constexpr std::uint64_t kMultiplier = 0x9E3779B97F4A7C15;

  explicit TermScanner(int piece_length) : piece_length_(piece_length) {}

  /// A term is known by its hash. At 64 bits, two of them never meet in practice.
  static std::uint64_t hash(std::string_view term, std::uint64_t seed = 0);

  /// Calls `visit(hash, length)` for each term that ends with `letter`. End a text with a space.
  void push(Letter letter, auto&& visit) {
    const bool ends_word = letter == ' ';
    if (ends_word && length_ == 1) return void(previous_length_ = 0);
    window_ = {window_[1], window_[2], window_[3], letter};
    word_ = mix(word_, letter);
    pair_ = mix(pair_, letter);
    if (++length_ >= piece_length_ + ends_word) {
      std::uint64_t piece = 0;
      for (int i = kLongestPiece - piece_length_; i < kLongestPiece; ++i) {
        piece = mix(piece, window_[i]);
      }
      visit(piece, piece_length_);
    }
    if (!ends_word) return;
    visit(word_, length_);
    if (previous_length_ > 0) visit(pair_, previous_length_ + length_ - 1);
    pair_ = word_;
    previous_length_ = length_;
    word_ = mix(0, ' ');
    length_ = 1;
  }

 private:
  static constexpr std::uint64_t mix(std::uint64_t hash, Letter letter) {
    return (hash ^ hash >> 32 ^ letter) * kMultiplier;
  }

  int piece_length_;
  std::array<Letter, kLongestPiece> window_ = {0, 0, 0, ' '};
  std::uint64_t word_ = mix(0, ' '), pair_ = 0;
  int length_ = 1;           ///< Of the word so far, with its spaces.
  int previous_length_ = 0;  ///< 0 unless one space parts this word from the one before.
};

/// Numbers distinct keys in order of arrival.
class KeyIndex {
 public:
  /// -1 if it is absent.
  std::int32_t find(std::uint64_t key) const { return slots_[place_of(key)].code; }
  std::int32_t code_of(std::uint64_t key) {
    Slot& slot = slots_[place_of(key)];
    if (slot.code >= 0) return slot.code;
    slot = {key, size_++};
    if (2 * static_cast<std::size_t>(size_) > slots_.size()) grow();
    return size_ - 1;
  }
  std::int32_t size() const { return size_; }

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::int32_t code = -1;
  };
  std::size_t place_of(std::uint64_t key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = ((key ^ key >> 32) * TermScanner::kMultiplier >> 32) & mask;
    while (slots_[at].code >= 0 && slots_[at].key != key) at = (at + 1) & mask;
    return at;
  }
  void grow();

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::int32_t size_ = 0;
};

/// The terms of a text column, each with its vector.
class Vocabulary {
 public:
  static constexpr int kMostValues = 64;

  /// `vectors` has `width + 1` numbers for each term. Throws if the parts do not fit together.
  Vocabulary(Alphabet alphabet, int piece_length, std::vector<std::string> terms, int width,
             std::vector<float> vectors);

  const Alphabet& alphabet() const { return alphabet_; }
  int piece_length() const { return piece_length_; }
  const std::vector<std::string>& terms() const { return terms_; }
  int width() const { return width_; }
  const std::vector<float>& vectors() const { return vectors_; }

  /// Writes `width()` values, all 0 for a text with no known term. It allocates nothing.
  void embed(std::string_view text, float* values) const;

 private:
  Alphabet alphabet_;
  int piece_length_;
  std::vector<std::string> terms_;
  int width_;
  std::vector<float> vectors_;
  KeyIndex index_;
};

}  // namespace moonlet
