#pragma once

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

#include "moonlet/base/error.hpp"
#include "moonlet/base/message.hpp"
#include "moonlet/kernels/float_mode.hpp"

namespace moonlet::test {

/// The message with which `action` fails, with options as flags, or an empty one if it succeeds.
template <class Action>
std::string failure_of(const Action& action) {
#if MOONLET_PORTABLE
  using Error = std::runtime_error;
  set_error_handler([](const char* message) {
    // The jump skips the library's destructors, one of which would do this.
    kernels::set_float_mode(kernels::float_mode() & ~kernels::kFlushDenormalBits);
    throw Error(message);
  });
#endif
  try {
    action();
  } catch (const Error& error) {
#if MOONLET_PORTABLE
    return error.what();
#else
    return error.message().text([](const Message::Part& part) {
      return "--" + part.option + (part.value ? " " + *part.value : "");
    });
#endif
  }
  return "";
}

inline void expect_words(const std::string& message, std::initializer_list<const char*> words) {
  for (const char* word : words) EXPECT_THAT(message, testing::HasSubstr(word));
}

}  // namespace moonlet::test

/// Expects `statement` to fail with a message that holds each of the further arguments.
#define EXPECT_FAILS(statement, ...)                                                           \
  do {                                                                                         \
    SCOPED_TRACE(#statement);                                                                  \
    moonlet::test::expect_words(moonlet::test::failure_of([&] { statement; }), {__VA_ARGS__}); \
  } while (false)
