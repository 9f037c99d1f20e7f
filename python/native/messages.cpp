// How Python spells the options that notes and errors name.

#include <algorithm>
#include <map>
#include <set>

#include "python/native/bindings.hpp"

namespace moonlet::python {

std::optional<std::string> spell_parameter(const Message::Part& part) {
  // A frame has no lines or bytes, and `fit` always resumes from a checkpoint.
  static const std::set<std::string> absent = {"memory",        "header", "encoding",
                                               "skip-bad-rows", "resume", "restart"};
  static const std::map<std::string, std::string> renamed = {
      {"valid", "X_val"}, {"from", "start_from"}, {"target", "y"}, {"output", "checkpoint"}};
  if (absent.contains(part.option)) return std::nullopt;
  std::string name = renamed.contains(part.option) ? renamed.at(part.option) : part.option;
  std::ranges::replace(name, '-', '_');
  if (part.value) name += std::string("=") + nb::repr(nb::str(part.value->c_str())).c_str();
  return "`" + name + "`";
}

nb::str in_python_terms(const Message& message) {
  const std::string text = message.text(spell_parameter);
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

void bind_errors(nb::module_& module) {
  static const nb::handle error = nb::exception<Error>(module, "Error", PyExc_ValueError).release();
  static const nb::handle diverged = nb::exception<Diverged>(module, "Diverged", error).release();
  // The last translator is the first to be asked.
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Diverged& failure) {
      PyErr_SetObject(diverged.ptr(), in_python_terms(failure.message()).ptr());
    } catch (const Error& failure) {
      PyErr_SetObject(error.ptr(), in_python_terms(failure.message()).ptr());
    }
  });
}

}  // namespace moonlet::python
