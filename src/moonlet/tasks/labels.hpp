#pragma once

// A text is the class or category that is spelt just so, or else the only one that differs from it
// in nothing but letter case, spacing or the form of a number: see `NameIndex`. These say so where
// that may surprise.

#include <span>
#include <string>

#include "moonlet/base/message.hpp"
#include "moonlet/tasks/decoder.hpp"

namespace moonlet {

/// "a", "b" and 3 more
std::string listed(std::span<const std::string> names);

/// Notes the first two of a column's classes or categories that are spelt nearly alike, if any.
void note_near_duplicates(const std::string& column, std::span<const std::string> names,
                          Notes& notes);

/// Notes the first label of `table` that counts as a class with another spelling, if any.
void note_respelt_label(const Decoder& decoder, const Table& table, Notes& notes);

/// Gives a classifier the labels of `column` that it lacks, and returns them. Classes that were in
/// rising order stay so.
std::vector<std::string> add_classes(const Column& column, Decoder& decoder);

}  // namespace moonlet
