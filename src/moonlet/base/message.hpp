#pragma once

#include "moonlet/base/config.hpp"

#if !MOONLET_PORTABLE
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace moonlet {

/// The sentence of a note or an error. The options that it names are data, not text, so each front
/// end spells them in its own way, and a user's text cannot pass for one. Join it with `+`:
///
///     throw Error(in_quotes(name) + " holds dates. Name another with " + option("target") + ".");
///     notes.push_back("The latest are held out, unless you pass " + option("split", "random"));
///     notes.push_back(data_loss("Skipped " + count_of(rows, "row") + " with no target."));
///     throw Error("Fix the cell" + if_offered(", or pass " + option("skip-bad-rows")) + ".");
///
/// To pass an error on, take its `message()`, since `what()` has spelt the options already:
///     throw Error(path + ": " + error.message());
struct Message {
  /// Some words, or else an option.
  struct Part {
    std::string words = {};
    std::string option = {};
    std::optional<std::string> value = {};
    /// The part is said only by a front end that has the first option, and lacks the second.
    std::string if_offered = {}, unless_offered = {};

    bool operator==(const Part&) const = default;
  };

  /// A front end's way to write the option of a part; nothing if it has no such option.
  using Spelling = std::function<std::optional<std::string>(const Part&)>;

  std::vector<Part> parts;
  /// Whether it reports that a column or some rows were lost, which a user must not miss.
  bool is_data_loss = false;

  Message() = default;
  Message(std::string words);  // NOLINT(google-explicit-constructor)
  Message(const char* words);  // NOLINT(google-explicit-constructor)

  /// The sentence for C++, with options as `set_option` takes them: `log_target`, `split=random`.
  std::string text() const;
  std::string text(const Spelling& spelling) const;

  Message& operator+=(const Message& more);
  bool operator==(const Message&) const = default;

  /// Saves it to a `StateArchive`, or loads it from one.
  void serialize(auto& archive) {
    archive.values(is_data_loss);
    archive.size_of(parts);
    for (Part& part : parts) {
      bool has_value = part.value.has_value();
      archive.values(has_value);
      if (has_value) archive.list(part.value ? *part.value : part.value.emplace());
      for (auto* text : {&part.words, &part.option, &part.if_offered, &part.unless_offered}) {
        archive.list(*text);
      }
    }
  }
};

using Notes = std::vector<Message>;
using NoteCallback = std::function<void(const Message&)>;

Message operator+(Message first, const Message& second);

/// An option by its name in the table of options, such as "log-target". `value` is bare: each
/// front end quotes it. Pass a user's text through `printable` first.
Message option(std::string name, std::optional<std::string> value = {});

/// `advice` in a front end that has the first option that it names, and `otherwise` in the rest.
Message if_offered(Message advice, Message otherwise = {});

/// `note`, marked as the loss of a column or of rows.
Message data_loss(Message note);

/// The message of an `Error`, or the `what()` of any other exception.
Message message_of(const std::exception& error);

}  // namespace moonlet
#endif
