// moonlet._native: what the Python package needs of the library. _native.pyi describes it.

#include "moonlet/kernels/target.hpp"
#include "python/native/arrays.hpp"
#include "python/native/bindings.hpp"

NB_MODULE(_native, module) {
  using namespace moonlet;
  using namespace moonlet::python;
  // Objects that are alive at exit, as in a notebook, are no leak.
  nb::set_leak_warnings(false);
  bind_errors(module);
  module.attr("__version__") = MOONLET_VERSION;
  module.def("simd_target", simd_target);
  import_numpy();
  bind_network(module);
  bind_feed_forward(module);
  bind_model(module);
  bind_model_predict(module);
  bind_import(module);
  bind_model_fit(module);
}
