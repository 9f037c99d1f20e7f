#pragma once

#include "moonlet/base/config.hpp"

#if !MOONLET_PORTABLE
#include <memory>
#include <stdexcept>
#endif

namespace moonlet {

#if MOONLET_PORTABLE
/// Receives the message of an error. It may reset, halt or jump away; if it returns, `abort`
/// follows.
using ErrorHandler = void (*)(const char* message);

/// Replaces the default handler, which prints the message and aborts.
void set_error_handler(ErrorHandler handler);
#else
struct Message;

/// Every failure that moonlet reports. The message names the place and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  explicit Error(const Message& message);

  /// `what()` with its options as data: see message.hpp. Use it to pass an error on.
  Message message() const;

 private:
  std::shared_ptr<const Message> message_;
};

/// Training made the loss or a weight infinite or NaN, although the input was sound.
class Diverged : public Error {
 public:
  using Error::Error;
};
#endif

/// Reports an error from the core: throws `Error` on a host, and calls the handler elsewhere.
[[noreturn, gnu::format(printf, 1, 2), gnu::cold]] void fail(const char* format, ...);

}  // namespace moonlet
