#pragma once

// How scores are named and written for people, in a terminal or a report.

#include <string>
#include <string_view>

#include "moonlet/tasks/decoder.hpp"

namespace moonlet {

std::string metric_text(std::string_view name, double value);
std::string metric_title(std::string name);
/// What a metric is about, where that is not every row alike. It follows the title.
std::string metric_scope(const Decoder& decoder, std::string_view name);
const char* baseline_title(Task task);

}  // namespace moonlet
