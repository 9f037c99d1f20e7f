#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace moonlet::kernels {

struct Delimiters {
  std::size_t count = 0;
  std::size_t line_feeds = 0;   ///< How many of them are line feeds.
  std::size_t plain_bytes = 0;  ///< The text is plain for at least so long.
};

/// The places that `find_delimiters` needs beyond those that it is to fill.
inline constexpr std::size_t kSpareDelimiters = 80;

/// Finds the separators and line feeds outside quotes, in CSV text that starts a record. It stops
/// where the text is no longer plain: at a quote that does not wrap a whole field on one line, or
/// at a carriage return with no line feed. It also stops when `offsets` is full, unless that is
/// empty, in which case it only counts. Hosts only.
Delimiters find_delimiters(std::string_view text, char separator,
                           std::span<std::uint32_t> offsets = {});

}  // namespace moonlet::kernels
