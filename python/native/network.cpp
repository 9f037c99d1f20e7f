// A network's parameters and predictions.

#include "python/native/network.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <atomic>

#include "moonlet/io/memory_limit.hpp"
#include "moonlet/io/text.hpp"
#include "moonlet/kernels/arithmetic.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/sparse_input.hpp"
#include "moonlet/nn/temporary.hpp"
#include "moonlet/train/solvers/scikit_fit.hpp"
#include "python/native/arrays.hpp"

namespace moonlet::python {
namespace {

constexpr int kBlockRows = 288;
/// Below this, other threads would gain less than releasing the GIL or waking them costs.
constexpr size_t kFewestSharedMultiplyAdds = 1'000'000;

enum class Form : std::uint8_t {
  VALUES,         ///< The outputs, with one axis if there is one output.
  PROBABILITIES,  ///< The outputs, where a single one stands for the second of two classes.
  CLASSES,        ///< The position of the likeliest class.
};

/// The array that a prediction returns, filled a block of rows at a time.
class Answers {
 public:
  Answers(Form form, bool is_wide, int rows, int outputs)
      : form_(form),
        outputs_(outputs),
        cols_(form == Form::CLASSES                         ? 1
              : form == Form::PROBABILITIES && outputs == 1 ? 2
                                                            : outputs),
        object_(new_array(form == Form::CLASSES ? Element::INT64
                          : is_wide             ? Element::FLOAT64
                                                : Element::FLOAT32,
                          rows, cols_ > 1 ? std::optional<size_t>(cols_) : std::nullopt)),
        array_(object_) {}

  const nb::object& object() const { return object_; }

  /// Where the network should write these rows: in place if they need no change.
  Matrix place_for(Range rows, float* scratch) const {
    const bool in_place = array_.element() == Element::FLOAT32 && cols_ == outputs_;
    return {in_place ? array_.values<float>().data() + offset(rows.first) : scratch, rows.count,
            outputs_};
  }

  /// Returns whether the outputs are finite.
  bool take(int first, const ConstMatrix& outputs) const {
    const std::span<const float> values(outputs.data(), size_t{1} * outputs.rows() * outputs_);
    if (form_ == Form::CLASSES) {
      choose(outputs, array_.values<std::int64_t>().data() + first);
    } else if (array_.element() == Element::FLOAT64) {
      store(values, array_.values<double>().data() + offset(first));
    } else if (cols_ != outputs_) {
      store(values, array_.values<float>().data() + offset(first));
    }
    return kernels::all_finite(values);
  }

 private:
  size_t offset(int row) const { return static_cast<size_t>(row) * cols_; }

  void choose(const ConstMatrix& outputs, std::int64_t* classes) const {
    for (int r = 0; r < outputs.rows(); ++r) {
      const float* row = outputs.row(r);
      int best = 0;
      float most = row[0];
      for (int c = 1; c < outputs_; ++c) {  // Without branches, which no CPU could predict.
        best = row[c] > most ? c : best;
        most = std::max(most, row[c]);
      }
      classes[r] = outputs_ == 1 ? most > 0.5f : best;
    }
  }

  template <class Real>
  void store(std::span<const float> values, Real* to) const {
    if (cols_ == outputs_) return void(std::ranges::copy(values, to));
    for (const Real second : values) {
      *to++ = 1 - second;
      *to++ = second;
    }
  }

  Form form_;
  int outputs_;
  int cols_;
  nb::object object_;
  Array array_;
};

/// Calls `body(rows, threads)` on blocks of rows, and says whether every call returned true.
template <class Body>
bool all_blocks(int rows, size_t work_per_row, int threads, const Body& body) {
  const bool is_light = work_per_row * rows < kFewestSharedMultiplyAdds;
  if (is_light && rows <= kBlockRows) return body(Range{0, rows}, 1);
  const WithoutGil release;
  threads = is_light ? 1 : resolve_threads(threads);
  const int blocks = divide_up(rows, kBlockRows);
  const bool across_blocks = blocks >= 4 * threads;
  std::atomic<bool> fine = true;
  parallel_for(blocks, across_blocks ? threads : 1, [&](int block) {
    if (!body(even_part(rows, blocks, block), across_blocks ? 1 : threads)) fine = false;
  });
  return fine;
}

/// Blocks are narrowed and checked while they are in the cache, so the input is read once.
nb::object predict_dense(const Network& network, const Numbers& in, Form form, int threads) {
  const bool is_wide = in.is_wide();
  const bool copies = is_wide || !in.is_packed();
  const int inputs = network.sizes.front();
  const int outputs = network.sizes.back();
  if (!in.is_matrix() || in.cols() != inputs || in.rows() == 0) return nb::none();
  const Answers answers(form, is_wide, in.rows(), outputs);
  const auto predict_block = [&](Range rows, int block_threads) {
    const size_t count = static_cast<size_t>(rows.count) * inputs;
    // One row alone takes a faster path whose last bits differ, which float64 would show.
    const bool doubled = is_wide && rows.count == 1;
    const int height = rows.count + doubled;
    const size_t output_floats = round_up(static_cast<size_t>(height) * outputs, kAlignedFloats);
    bool finite = false;
    with_temporary(output_floats + (copies ? count : 0), [&](std::span<float> memory) {
      float* copy = memory.data() + output_floats;
      if (copies) in.copy_rows(rows, copy);
      const std::span<const float> values(copies ? copy : in.packed_floats(rows.first), count);
      const Matrix out = answers.place_for({rows.first, height}, memory.data());
      if (doubled) {
        network.layers.predict({values.data(), height, inputs, /*stride=*/0}, out, block_threads);
      } else {
        network.layers.predict(values, {out.data(), size_t{1} * height * outputs}, block_threads);
      }
      finite =
          kernels::all_finite(values) && answers.take(rows.first, out.slice_rows(0, rows.count));
    });
    return finite;
  };
  const bool finite =
      all_blocks(in.rows(), network.layers.parameters().size(), threads, predict_block);
  return finite ? answers.object() : nb::none();
}

nb::object predict_sparse_rows(const Network& network, nb::handle parts, bool is_wide, Form form,
                               int threads) {
  const SparseArrays arrays(parts);
  const SparseMatrix& in = arrays.matrix();
  const int outputs = network.sizes.back();
  const Answers answers(form, is_wide, in.rows, outputs);
  const auto predict_block = [&](Range rows, int block_threads) {
    bool finite = false;
    with_temporary(static_cast<size_t>(rows.count) * outputs, [&](std::span<float> memory) {
      const Matrix out = answers.place_for(rows, memory.data());
      predict_sparse(network.layers, in.slice_rows(rows.first, rows.count), out, block_threads);
      finite = answers.take(rows.first, out);
    });
    return finite;
  };
  const bool finite =
      all_blocks(in.rows, network.layers.parameters().size(), threads, predict_block);
  return finite ? answers.object() : nb::none();
}

bool all_finite(nb::handle array, int threads) {
  const Array held(array);
  const std::span<const float> values = held.values<const float>();
  const size_t cols = held.cols();
  return all_blocks(held.rows(), cols, threads, [&](Range rows, int /*threads*/) {
    return kernels::all_finite(values.subspan(rows.first * cols, rows.count * cols));
  });
}

bool holds_these(nb::handle list, const nb::tuple& items) {
  if (!PyList_Check(list.ptr()) || nb::len(list) != items.size()) return false;
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list.ptr()); ++i) {
    if (PyList_GET_ITEM(list.ptr(), i) != PyTuple_GET_ITEM(items.ptr(), i)) return false;
  }
  return true;
}

}  // namespace

Network::Network(std::vector<int> layer_sizes, const std::string& hidden, const std::string& output)
    : sizes(std::move(layer_sizes)),
      activation(activation_named(hidden)),
      layers(scikit_network(sizes, activation)) {
  if (sizes.size() < 2) throw Error("a network needs at least one layer of weights");
  const size_t count = layers.parameter_count();
  require_memory(static_cast<double>(count) * sizeof(float), count_of(count, "weight"),
                 "Use smaller hidden_layer_sizes.");
  const ActType last = activation_named(output);
  if (last != ActType::LINEAR) layers.add(std::make_unique<ActivationLayer>(last));
}

void bind_network(nb::module_& module) {
  module.attr("VALUES") = static_cast<int>(Form::VALUES);
  module.attr("PROBABILITIES") = static_cast<int>(Form::PROBABILITIES);
  module.attr("CLASSES") = static_cast<int>(Form::CLASSES);
  module.attr("ACTIVATIONS") =
      std::vector<std::string>(std::begin(kActivationNames), std::end(kActivationNames));
  module.def("all_finite", all_finite);
  module.def("holds_these", holds_these, nb::arg().none(), nb::arg());
  nb::class_<Network>(module, "Network")
      .def(nb::init<std::vector<int>, const std::string&, const std::string&>())
      .def(
          "parameters",
          [](Network& network) {
            const std::span<float> values = network.layers.parameters();
            return nb::ndarray<nb::numpy, float>(values.data(), {values.size()});
          },
          nb::rv_policy::reference_internal)
      .def(
          "predict",
          [](const Network& network, nb::handle inputs, int form, int threads) {
            return predict_dense(network, Numbers(inputs), static_cast<Form>(form), threads);
          },
          nb::arg().none(), nb::arg(), nb::arg())
      .def("predict_sparse",
           [](const Network& network, nb::handle parts, bool is_wide, int form, int threads) {
             return predict_sparse_rows(network, parts, is_wide, static_cast<Form>(form), threads);
           })
      .def("fit", fit_network, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
           nb::arg());
}

}  // namespace moonlet::python
