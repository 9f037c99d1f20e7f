// The C for text columns. It follows columns/vocabulary.hpp.

#include <fmt/format.h>

#include <map>

#include "moonlet/columns/vocabulary.hpp"
#include "moonlet/formats/c/columns.hpp"

namespace moonlet::c {
namespace {

constexpr const char* kReadText = R"(
typedef unsigned long long $_hash;
typedef struct {
  const $_hash *letters, *terms, *texts; /* each in rising order */
  const unsigned long* folded;
  const float *vectors, *codes;
  long letter_count, term_count, text_count;
  int piece_length, width;
} $_vocabulary;

@_INLINE $_hash $_mix($_hash hash, unsigned long letter) {
  return (hash ^ hash >> 32 ^ letter) * 0x9E3779B97F4A7C15ULL;
}

@_FUNCTION long $_find_hash(const $_hash* keys, long count, $_hash key) {
  long low = 0, high = count;
  while (low < high) {
    const long middle = low + (high - low) / 2;
    if (keys[middle] < key) low = middle + 1; else high = middle;
  }
  return low < count && keys[low] == key ? low : -1;
}

@_FUNCTION void $_add_term(const $_vocabulary* v, $_hash hash, float* sums, float* squares) {
  const long term = $_find_hash(v->terms, v->term_count, hash);
  int i;
  if (term < 0) return;
  for (i = 0; i < v->width; ++i) sums[i] += v->vectors[term * (v->width + 1) + i];
  *squares += v->vectors[term * (v->width + 1) + v->width];
}

@_FUNCTION void $_read_text(const $_vocabulary* v, const char* text, float* raw) {
  const unsigned char* at = (const unsigned char*)text;
  unsigned long window[4] = {0, 0, 0, ' '}, letter;
  $_hash word = $_mix(0, ' '), pair = 0, exact = 1, spaced = 0, trimmed = 0;
  int length = 1, follows_word = 0, i;
  float squares = 0;
  long found;
  for (i = 0; i < v->width; ++i) raw[1 + i] = 0;
  do {
    unsigned long folded;
    letter = *at++;
    while (letter && (*at & 0xC0) == 0x80) letter = (letter << 8 | *at++) & 0xFFFFFFFFUL;
    found = $_find_hash(v->letters, v->letter_count, letter);
    folded = found < 0 ? ' ' : v->folded[found];
    if (letter) exact = $_mix(exact, letter);
    if (letter > ' ' || spaced) spaced = $_mix(spaced, found < 0 ? letter : folded);
    if (letter > ' ') trimmed = spaced;
    if (folded == ' ' && length == 1) {
      follows_word = 0;
      continue;
    }
    for (i = 0; i < 3; ++i) window[i] = window[i + 1];
    window[3] = folded;
    word = $_mix(word, folded);
    pair = $_mix(pair, folded);
    if (length < 8) ++length;
    if (length >= v->piece_length + (folded == ' ')) {
      $_hash piece = 0;
      for (i = 4 - v->piece_length; i < 4; ++i) piece = $_mix(piece, window[i]);
      $_add_term(v, piece, raw + 1, &squares);
    }
    if (folded != ' ') continue;
    $_add_term(v, word, raw + 1, &squares);
    if (follows_word) $_add_term(v, pair, raw + 1, &squares);
    pair = word;
    word = $_mix(0, ' ');
    follows_word = length = 1;
  } while (letter);
  found = $_find_hash(v->texts, v->text_count, exact);
  if (found < 0) found = $_find_hash(v->texts, v->text_count, trimmed);
  raw[0] = found < 0 ? -1 : v->codes[found];
  squares = sqrtf(squares > 1 ? squares : 1);
  for (i = 0; i < v->width; ++i) raw[1 + i] = raw[0] < -1 ? 0 : raw[1 + i] / squares;
  if (raw[0] < -1) raw[0] = NAN;
})";

constexpr float kGapCode = -2;

/// Whole texts are found by their exact hash, or else by that of their trimmed and folded letters.
std::map<std::uint64_t, float> codes_of_texts(const ColumnEncoding& column,
                                              const NameIndex& index) {
  std::map<std::uint64_t, float> codes = {{0, kGapCode}};
  const auto add = [&](const std::string& text) {
    std::vector<Letter> letters;
    for (std::string_view rest = text; !rest.empty();) {
      const Letter letter = take_letter(rest), folded = column.vocabulary->alphabet().fold(letter);
      letters.push_back(folded == ' ' ? letter : folded);
    }
    const auto code_of = [&](const std::string& spelling) {
      const std::int32_t code = index.find_category(spelling);
      return code == kGap ? kGapCode : static_cast<float>(std::max(code, -1));
    };
    codes[TermScanner::hash(text, 1)] = code_of(text);
    codes[TermScanner::hash(text_of(letters))] = code_of(" " + text);
  };
  for (const char* gap : {"NA", "N/A", "NaN", "null", "?", "#N/A"}) add(gap);
  for (const std::string& text : column.categories) add(text);
  return codes;
}

void write_vocabulary(Source& source, const ColumnEncoding& column, const NameIndex& index,
                      int input) {
  const Vocabulary& vocabulary = *column.vocabulary;
  const std::string name = fmt::format("$_text{}", input);
  const auto write_integers = [&](const char* type, const char* part, const auto& values) {
    std::vector<Unsigned> literals;
    for (const std::uint64_t value : values) literals.push_back({value});
    source.array(fmt::format("{} {}_{}", type, name, part), literals);
  };
  std::map<std::uint64_t, std::size_t> terms;
  for (const std::string& term : vocabulary.terms())
    terms.emplace(TermScanner::hash(term), terms.size());
  std::vector<std::uint64_t> term_hashes, text_hashes;
  std::vector<float> vectors, codes;
  for (const auto& [hash, term] : terms) {
    term_hashes.push_back(hash);
    const std::size_t size = vocabulary.width() + 1;
    std::ranges::copy(std::span(vocabulary.vectors()).subspan(term * size, size),
                      std::back_inserter(vectors));
  }
  for (const auto& [hash, code] : codes_of_texts(column, index)) {
    text_hashes.push_back(hash);
    codes.push_back(code);
  }
  source.line("\n/* The vocabulary of `. */", string_literal(column.name));
  write_integers("$_hash", "letters", vocabulary.alphabet().letters());
  write_integers("$_hash", "terms", term_hashes);
  write_integers("$_hash", "texts", text_hashes);
  write_integers("unsigned long", "folded", vocabulary.alphabet().folded());
  source.array("float " + name + "_vectors", vectors);
  source.array("float " + name + "_codes", codes);
  source.line(fmt::format("@_CONST $_vocabulary {0} = {{\n  {0}_letters, {0}_terms, {0}_texts, "
                          "{0}_folded,\n  {0}_vectors, {0}_codes, `, `, `, `, `}};",
                          name),
              vocabulary.alphabet().letters().size(), terms.size(), codes.size(),
              vocabulary.piece_length(), vocabulary.width());
}

}  // namespace

void write_text(Source& source, const Encoder& encoder) {
  std::vector<int> inputs;
  for (std::size_t i = 0; i < encoder.columns().size(); ++i) {
    if (!encoder.columns()[i].vocabulary) continue;
    source.define(kReadText);
    inputs.push_back(encoder.places()[i].first_raw);
    write_vocabulary(source, encoder.columns()[i], encoder.category_index(i), inputs.back());
  }
  if (inputs.empty()) return;
  source.line(R"(
/* Fills the values of the text column that starts at in[input], from UTF-8. "" is a gap.
   Gives 0, or -1 if no text column starts there. */
@_FUNCTION int $_text(int input, const char* text, float in[@_INPUTS]) {
  switch (input) {)");
  for (const int input : inputs) {
    source.line("    case `: $_read_text(&$_text`, text, in + `); return 0;", input, input, input);
  }
  source.line("    default: return -1;\n  }\n}");
}

}  // namespace moonlet::c
