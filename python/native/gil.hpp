#pragma once

// Leaving and entering the interpreter. Once Python has begun to exit, it ends any daemon thread
// that asks for the GIL by unwinding its stack, which C++ frames do not survive. Such a thread
// waits here instead, until the process is gone, as it does by itself from Python 3.14 on.

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>
#include <utility>

namespace moonlet::python {

namespace nb = nanobind;

/// `enter` calls Python's C interface, and so throws no C++ exception.
template <class Enter>
void enter_python(const Enter& enter) {
  struct Trap {
    bool is_unwinding = true;
    ~Trap() {
      while (is_unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } trap;
  enter();
  trap.is_unwinding = false;
}

/// Calls Python code, which may let go of the GIL at any point.
template <class... Arguments>
nb::object call(nb::handle function, Arguments&&... arguments) {
  const nb::tuple values = nb::make_tuple(std::forward<Arguments>(arguments)...);
  PyObject* callable = function.ptr();
  PyObject* result = nullptr;
  enter_python([&] { result = PyObject_CallObject(callable, values.ptr()); });
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    enter_python([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

/// For a callback, on any thread.
class WithGil {
 public:
  WithGil() {
    // After the exit, even asking is a crash.
    while (!Py_IsInitialized()) std::this_thread::sleep_for(std::chrono::hours(1));
    enter_python([&] { state_ = PyGILState_Ensure(); });
  }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

}  // namespace moonlet::python
