#include "moonlet/table/name_hints.hpp"

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

namespace moonlet {
namespace {

constexpr double kDay = 86'400;
constexpr std::pair<std::string_view, double> kUnits[] = {{"year yr", kSecondsInLongestYear},
                                                          {"quarter", 93 * kDay},
                                                          {"month mnth mo", 31 * kDay},
                                                          {"week", 7 * kDay},
                                                          {"day", kDay},
                                                          {"hour hr", 3600},
                                                          {"minute", 60},
                                                          {"second", 1}};

/// "patientID" and "Patient Id" give "patient" and "id".
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  unsigned char before = ' ';
  for (const unsigned char letter : name) {
    if (std::isalnum(letter)) {
      if (!std::isalnum(before) || (std::isupper(letter) && std::islower(before))) {
        words.emplace_back();
      }
      words.back() += static_cast<char>(std::tolower(letter));
    }
    before = letter;
  }
  return words;
}

/// Spaces divide the words of `list`.
bool is_among(const std::string& word, std::string_view list) {
  return (" " + std::string(list) + " ").find(" " + word + " ") != std::string::npos;
}

}  // namespace

NameHint hint_of(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  if (words.empty()) return {name == "#" ? NameHint::KEY : NameHint::NONE};
  const auto has_any = [&](std::string_view list) {
    return std::ranges::any_of(words, [&](const auto& word) { return is_among(word, list); });
  };
  // The noun that the other words qualify: "arrival_month", "day_of_month", "patient_no".
  const bool is_numbered = words.size() > 1 && is_among(words.back(), "no nr nbr num number");
  const auto of = std::find(words.begin() + 1, words.end(), "of");
  const std::string& noun = of != words.end() ? *(of - 1) : words[words.size() - 1 - is_numbered];

  if (is_among(words.back(), "id ids uid uuid guid") || words.front() == "id") {
    return {words.size() == 2 && has_any("time date day") ? NameHint::TIME : NameHint::ID};
  }
  if (has_any("birth birthday birthdate dateofbirth born dob founded established built "
              "manufacture manufactured hire hired expiry expires expiration")) {
    return {NameHint::ATTRIBUTE_DATE};
  }
  for (const auto& [spellings, seconds] : kUnits) {
    if (is_among(noun, spellings)) return {NameHint::TIME, seconds};
  }
  if (words.size() <= 2 && has_any("time timestamp date datetime")) return {NameHint::TIME};
  const std::string& first = words.front();
  const bool is_bare =
      words.size() == 1 || (words.size() == 2 && (is_numbered || words[1] == "name"));
  if (is_bare &&
      is_among(first.ends_with("id") ? first.substr(0, first.size() - 2) : first,
               "patient subject participant person user customer client student household speaker "
               "animal machine device serial session specimen donor engine account")) {
    return {NameHint::ID};
  }
  if (words.size() <= 2 && is_among(noun, "zip zipcode postcode postalcode code sku")) {
    return {NameHint::CODE};
  }
  if (is_bare && is_among(first, "store shop branch")) return {NameHint::CODE};
  const bool is_key = is_among(words.back(), "key idx no nr row rowid rownames rownumber") ||
                      noun == "row" || (words.size() == 1 && first == "index");
  return {is_key ? NameHint::KEY : NameHint::NONE};
}

}  // namespace moonlet
