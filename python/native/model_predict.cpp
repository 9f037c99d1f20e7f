// A `Model`'s predictions. Columns of numbers are read where they lie, a tile of rows at a time.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <deque>

#include "moonlet/base/rounding.hpp"
#include "moonlet/columns/usual_values.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/model/model.hpp"
#include "python/native/arrays.hpp"
#include "python/native/frames.hpp"

namespace moonlet::python {
namespace {

/// Where one of the model's columns is: in an array, or else in a table.
struct Source {
  const Numbers* array = nullptr;
  int column = 0;
};

bool takes_numbers_as_they_are(const ColumnEncoding& column) {
  return column.is_number() && column.notation.missing.empty();
}

class Predictor {
 public:
  Predictor(const Model& model, std::vector<Source> sources, const TableEncoder* table)
      : model_(model), sources_(std::move(sources)), table_(table), usual_values_(model.encoder()) {
    const Numbers* first = sources_.front().array;
    bool in_order = first && first->is_packed() && first->cols() == model.inputs();
    for (int i = 0; in_order && i < model.inputs(); ++i) in_order = sources_[i].column == i;
    if (in_order) whole_ = first;
  }

  /// The predictions, and whether all rows were usual. If one holds infinity, they are incomplete.
  nb::tuple predict(int rows, int threads) const {
    const nb::object result = new_array(Element::FLOAT64, rows, model_.outputs());
    const Array held(result);
    double* out = held.values<double>().data();
    const int tiles = divide_up(rows, std::clamp((1 << 16) / model_.inputs(), 48, 384));
    std::atomic<bool> usual = true;
    {
      const WithoutGil release;
      parallel_for(tiles, threads, [&](int index) {
        const Range tile = even_part(rows, tiles, index);
        const auto take = [&](const auto* raw) {
          if (!usual_values_.cover(raw, tile.count)) {
            usual = false;
            const auto* end = raw + std::size_t{1} * tile.count * model_.inputs();
            if (std::any_of(raw, end, [](double x) { return std::isinf(x); })) return;
          }
          predict_tile(raw, tile.count, out + std::size_t{1} * tile.first * model_.outputs(),
                       tiles == 1 ? threads : 1);
        };
        whole_ ? whole_->with_row(tile.first, take) : take(gathered(tile));
      });
    }
    return nb::make_tuple(result, usual.load());
  }

 private:
  const double* gathered(Range rows) const {
    thread_local std::vector<double> raw;
    const std::size_t width = sources_.size();
    raw.resize(rows.count * width);
    for (std::size_t i = 0; i < width; ++i) {
      if (const auto [array, column] = sources_[i]; array) {
        array->copy_column(column, rows, &raw[i], width);
      } else {
        for (int r = 0; r < rows.count; ++r) raw[r * width + i] = table_->raw(i, rows.first + r);
      }
    }
    return raw.data();
  }

  template <class Real>
  void predict_tile(const Real* raw, int rows, double* out, int threads) const {
    thread_local std::vector<float> memory;
    const int width = model_.encoder().width();
    memory.resize(std::size_t{1} * rows * width);
    const Matrix features(memory.data(), rows, width);
    model_.encoder().encode(raw, features);
    if (rows > 1) return model_.predict_encoded(features, out, threads);
    // One row alone takes a faster path whose last bits differ, which float64 would show.
    std::vector<double> twice(std::size_t{2} * model_.outputs());
    model_.predict_encoded({features.data(), 2, width, /*stride=*/0}, twice.data(), threads);
    std::copy_n(twice.data(), model_.outputs(), out);
  }

  const Model& model_;
  std::vector<Source> sources_;
  const TableEncoder* table_;
  UsualValues usual_values_;
  const Numbers* whole_ = nullptr;  ///< An array whose rows are the model's raw rows.
};

nb::tuple predict_frame(const Model& model, nb::handle rows, int threads) {
  const std::vector<ColumnEncoding>& wanted = model.encoder().columns();
  nb::list names;
  for (const ColumnEncoding& column : wanted) names.append(column.name);
  const nb::object given = call(rows.attr("pick"), names);

  std::deque<Numbers> arrays;
  std::vector<Source> sources(wanted.size());
  nb::list others;
  std::vector<ColumnSchema> schema_of_others;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const nb::object item = given[i];
    if (takes_numbers_as_they_are(wanted[i]) && nb::cast<std::string>(item[1]) == "number") {
      sources[i].array = &arrays.emplace_back(nb::object(item[2]));
    } else {
      others.append(item);
      schema_of_others.push_back(wanted[i]);
    }
  }
  Table read = read_frame_as(frame_columns(others), schema_of_others);
  const auto count = nb::cast<int>(rows.attr("frame").attr("rows"));
  if (!std::ranges::all_of(arrays, [&](const Numbers& array) { return array.rows() == count; }) ||
      !(read.columns.empty() || std::cmp_equal(read.rows(), count))) {
    throw Error("the columns of X differ in length");
  }
  Table table;  // The columns that stay in their arrays have no cells here.
  for (std::size_t i = 0, next = 0; i < wanted.size(); ++i) {
    table.columns.push_back(sources[i].array ? Column::of_numbers(wanted[i].name, {})
                                             : std::move(read.columns[next++]));
  }
  const TableEncoder encoder(model.encoder(), table);
  std::vector<Source> of_inputs;
  for (int i = 0; i < model.inputs(); ++i)
    of_inputs.push_back(sources[model.encoder().column_of(i)]);
  return Predictor(model, std::move(of_inputs), &encoder).predict(count, threads);
}

/// `positions` has the array's column for each of the model's. Gives None if the array won't do.
nb::object predict_array(const Model& model, nb::handle inputs, const std::vector<int>& positions,
                         int threads) {
  const Numbers array(inputs);
  if (!array.is_matrix() || array.rows() == 0 || std::ssize(positions) != model.inputs() ||
      !std::ranges::all_of(model.encoder().columns(), takes_numbers_as_they_are)) {
    return nb::none();
  }
  std::vector<Source> sources;
  for (const int position : positions) {
    if (position < 0 || position >= array.cols()) return nb::none();
    sources.push_back({&array, position});
  }
  return Predictor(model, std::move(sources), nullptr).predict(array.rows(), threads);
}

Notes unusual_rows(const Model& model, nb::handle rows) {
  const Table table = pick_columns_as(rows.attr("pick"), model.encoder().schema());
  const WithoutGil release;
  UnusualRows unusual;
  TableEncoder(model.encoder(), table).count_unusual_rows(unusual);
  return unusual.notes();
}

}  // namespace

void bind_model_predict(nb::module_& module) {
  module.def("predict_frame", predict_frame);
  module.def("predict_array", predict_array);
  module.def("unusual_rows", unusual_rows);
}

}  // namespace moonlet::python
