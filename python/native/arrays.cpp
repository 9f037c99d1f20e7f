#include "python/native/arrays.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "moonlet/nn/sparse_input.hpp"

namespace moonlet::python {
namespace {

// Never released, since a destructor would run after the interpreter has gone.
nb::handle numpy_empty;
std::array<nb::handle, 4> numpy_types;

Element element_of(const Py_buffer& view) {
  const auto fits = [](Py_ssize_t size) { return size < INT32_MAX; };
  if (view.ndim < 1 || view.ndim > 2 || !std::all_of(view.shape, view.shape + view.ndim, fits) ||
      view.itemsize < 1 || reinterpret_cast<std::uintptr_t>(view.buf) % view.itemsize != 0) {
    return Element::OTHER;
  }
  const std::string_view format = view.format;
  if (format == "f") return Element::FLOAT32;
  if (format == "d") return Element::FLOAT64;
  if (format != "i" && format != "l" && format != "q") return Element::OTHER;
  return view.itemsize == 4 ? Element::INT32 : Element::INT64;
}

}  // namespace

Array::Array(nb::handle object) {
  if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) == 0) {
    element_ = element_of(view_);
  } else {
    PyErr_Clear();
  }
}

Array::~Array() { PyBuffer_Release(&view_); }

Numbers::Numbers(nb::handle object) {
  if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_STRIDES | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return;
  }
  element_ = element_of(view_);
  if (!is_valid()) return;
  row_step_ = view_.strides[0] / view_.itemsize;
  col_step_ = view_.strides[view_.ndim - 1] / view_.itemsize;
  is_packed_ = is_matrix() && PyBuffer_IsContiguous(&view_, 'C') != 0;
}

Numbers::~Numbers() { PyBuffer_Release(&view_); }

void Numbers::copy_rows(Range rows, float* to) const {
  const size_t width = cols();
  if (is_packed_) {
    return with_row(rows.first, [&](const auto* from) {
      std::transform(from, from + rows.count * width, to,
                     [](auto x) { return static_cast<float>(x); });
    });
  }
  for (size_t c = 0; c < width; ++c) copy_column(static_cast<int>(c), rows, to + c, width);
}

SparseArrays::SparseArrays(nb::handle parts)
    : values_(nb::object(parts[0])), columns_(nb::object(parts[1])), starts_(nb::object(parts[2])) {
  const auto values = values_.values<const float>();
  const auto columns = columns_.values<const std::int32_t>();
  const auto starts = starts_.values<const std::int64_t>();
  if (starts.empty() || starts.back() > std::min(std::ssize(values), std::ssize(columns))) {
    throw Error("the sparse matrix is damaged: its rows end beyond its entries");
  }
  matrix_ = {values.data(), columns.data(), starts.data(), static_cast<int>(starts.size()) - 1,
             nb::cast<int>(parts[3])};
  check_structure(matrix_);
}

void import_numpy() {
  const nb::module_ numpy = nb::module_::import_("numpy");
  numpy_empty = nb::object(numpy.attr("empty")).release();
  std::ranges::transform(std::array{"float32", "float64", "int32", "int64"}, numpy_types.begin(),
                         [&](const char* name) { return numpy.attr("dtype")(name).release(); });
}

nb::object new_array(Element element, size_t rows, std::optional<size_t> cols) {
  const nb::handle type = numpy_types.at(static_cast<size_t>(element));
  return cols ? numpy_empty(nb::make_tuple(rows, *cols), type) : numpy_empty(rows, type);
}

}  // namespace moonlet::python
