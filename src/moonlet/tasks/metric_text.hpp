#pragma once

// How scores are named and written for people, in a terminal or a report.

#include <string>
#include <string_view>

namespace moonlet {

std::string metric_text(std::string_view name, double value);
std::string metric_title(std::string name);

}  // namespace moonlet
