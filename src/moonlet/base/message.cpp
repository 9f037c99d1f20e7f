#include "moonlet/base/message.hpp"

#if !MOONLET_PORTABLE
#include <algorithm>
#include <utility>

#include "moonlet/base/error.hpp"

namespace moonlet {
namespace {

std::string spell_for_cpp(const Message::Part& part) {
  std::string name = part.option;
  std::replace(name.begin(), name.end(), '-', '_');
  if (part.value) name += "=" + (part.value->empty() ? "\"\"" : *part.value);
  return "`" + name + "`";
}

}  // namespace

Message::Message(std::string words) {
  if (!words.empty()) parts.push_back({.words = std::move(words)});
}

Message::Message(const char* words) : Message(std::string(words)) {}

std::string Message::text() const { return text(spell_for_cpp); }

std::string Message::text(const Spelling& spelling) const {
  const auto offers = [&](const std::string& name) {
    return spelling({.option = name}).has_value();
  };
  std::string sentence;
  for (const Part& part : parts) {
    if (!part.if_offered.empty() && !offers(part.if_offered)) continue;
    if (!part.unless_offered.empty() && offers(part.unless_offered)) continue;
    sentence += part.option.empty() ? part.words : spelling(part).value_or(spell_for_cpp(part));
  }
  return sentence;
}

Message& Message::operator+=(const Message& more) {
  const auto is_plain = [](const Part& part) { return part == Part{.words = part.words}; };
  // A copy, since `more` may be this message.
  for (Part& part : std::vector(more.parts)) {
    if (!parts.empty() && is_plain(parts.back()) && is_plain(part)) {
      parts.back().words += part.words;
    } else {
      parts.push_back(std::move(part));
    }
  }
  is_data_loss = is_data_loss || more.is_data_loss;
  return *this;
}

Message operator+(Message first, const Message& second) {
  first += second;
  return first;
}

Message option(std::string name, std::optional<std::string> value) {
  Message message;
  message.parts.push_back({.option = std::move(name), .value = std::move(value)});
  return message;
}

Message if_offered(Message advice, Message otherwise) {
  std::string name;
  for (const Message::Part& part : advice.parts) name = name.empty() ? part.option : name;
  for (Message::Part& part : advice.parts) part.if_offered = name;
  for (Message::Part& part : otherwise.parts) part.unless_offered = name;
  return std::move(advice) + otherwise;
}

Message data_loss(Message note) {
  note.is_data_loss = true;
  return note;
}

Message message_of(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours != nullptr ? ours->message() : error.what();
}

}  // namespace moonlet
#endif
