#pragma once

// Files that describe the command to other programs, made from each command's arguments.

#include <string>

namespace moonlet::cli {

std::string bash_completion();
std::string zsh_completion();
std::string fish_completion();
std::string man_page();

/// `text` with a backslash before each of the `special` characters.
std::string escaped(const std::string& text, std::string_view special);

}  // namespace moonlet::cli
