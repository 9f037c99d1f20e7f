#include "moonlet/table/normalize_categories.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "moonlet/io/cell_text.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/table/dictionary.hpp"

namespace moonlet {
namespace {

std::string normalized(std::string_view text, int options) {
  if (is_ascii(text)) return std::string(text);
  utf8proc_uint8_t* mapped = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &mapped, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, decltype(&std::free)> owner(mapped, &std::free);
  return size >= 0 ? std::string(mapped, mapped + size) : std::string(text);
}

}  // namespace

std::string fold_text(std::string_view text) {
  std::string folded =
      normalized(text, UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  std::transform(folded.begin(), folded.end(), folded.begin(), to_lower);
  return std::string(without_zero_fraction(trim(folded)));
}

void normalize_categories(Column& column) {
  if (std::all_of(column.categories.begin(), column.categories.end(), is_ascii)) return;
  Dictionary looks;
  std::vector<std::int32_t> merged;
  std::vector<std::string> kept;
  merged.reserve(column.categories.size());
  for (std::string& category : column.categories) {
    std::string look = normalized(category, UTF8PROC_COMPOSE);
    for (const std::string_view space : kOtherSpaces) {
      for (std::size_t at = 0; (at = look.find(space, at)) != std::string::npos;) {
        look.replace(at, space.size(), " ");
      }
    }
    merged.push_back(looks.code_of(look));
    if (looks.texts().size() > kept.size()) kept.push_back(std::move(category));
  }
  column.categories = std::move(kept);
  for (std::int32_t& code : column.codes) {
    if (code != kGap) code = merged[static_cast<std::size_t>(code)];
  }
}

}  // namespace moonlet
