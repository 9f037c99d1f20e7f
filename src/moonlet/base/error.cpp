#include "moonlet/base/error.hpp"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "moonlet/base/message.hpp"

namespace moonlet {

#if MOONLET_PORTABLE
namespace {
ErrorHandler error_handler = [](const char* message) { std::puts(message); };
}

void set_error_handler(ErrorHandler handler) { error_handler = handler; }
#else
Error::Error(const Message& message)
    : std::runtime_error(message.text()), message_(std::make_shared<const Message>(message)) {}

Message Error::message() const { return message_ ? *message_ : Message(what()); }
#endif

void fail(const char* format, ...) {
  char message[MOONLET_PORTABLE ? 192 : 512];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
#if MOONLET_PORTABLE
  error_handler(message);
  std::abort();
#else
  throw Error(message);
#endif
}

}  // namespace moonlet
