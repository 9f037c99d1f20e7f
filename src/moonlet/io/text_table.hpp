#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace moonlet {

/// Lines up cells for a terminal. Cells are made printable, and long ones are cut short.
class TextTable {
 public:
  /// One letter for each column: `l` aligns it left, and `r` right. The last letter repeats.
  explicit TextTable(std::string_view alignment) : alignment_(alignment) {}

  void add(std::vector<std::string> cells);
  /// Each line is indented by two spaces.
  std::string text() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace moonlet
