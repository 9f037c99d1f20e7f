#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstring>
#include <string>

#include "moonlet/base/error.hpp"
#include "moonlet/base/message.hpp"
#include "python/native/gil.hpp"

namespace moonlet::python {

void bind_errors(nb::module_& module);
void bind_network(nb::module_& module);
void bind_feed_forward(nb::module_& module);
void bind_model(nb::module_& module);
void bind_model_predict(nb::module_& module);
void bind_import(nb::module_& module);
void bind_model_fit(nb::module_& module);

/// An option as a parameter, or nothing if Python has none for it.
std::optional<std::string> spell_parameter(const Message::Part& part);
/// The sentence, with parameters in place of options. Any `Message` reaches Python in this form.
nb::str in_python_terms(const Message& message);

/// Paths arrive as bytes, since a file's name need not be UTF-8.
inline std::string path_of(const nb::bytes& path) {
  if (std::strlen(path.c_str()) != path.size()) throw Error("a path cannot hold a null byte");
  return path.c_str();
}

/// Says when work that runs without the GIL should take it back for a moment.
class Metronome {
 public:
  bool is_due() {
    const auto now = std::chrono::steady_clock::now();
    if (now - last_ < kInterval) return false;
    last_ = now;
    return true;
  }

 private:
  /// Taking the GIL from a busy Python thread costs 5 ms.
  static constexpr std::chrono::milliseconds kInterval{50};
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace moonlet::python

template <>
struct nanobind::detail::type_caster<moonlet::Message> {
  NB_TYPE_CASTER(moonlet::Message, const_name("str"))

  static handle from_cpp(const moonlet::Message& message, rv_policy, cleanup_list*) noexcept {
    return moonlet::python::in_python_terms(message).release();
  }
};
