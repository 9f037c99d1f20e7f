#include "moonlet/nn/gather.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {
namespace {

std::vector<int> repeated(Range columns, int repeats) {
  std::vector<int> all;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    for (int i = 0; i < columns.count; ++i) all.push_back(columns.first + i);
  }
  return all;
}

}  // namespace

Gather::Gather(int in_features, std::vector<int> columns)
    : in_features_(in_features), columns_(std::move(columns)) {
  if (columns_.empty()) fail("Gather: give it at least one column");
  for (const int column : columns_) {
    if (column < 0 || column >= in_features) {
      fail("Gather: there is no column %d among %d inputs", column, in_features);
    }
    if (runs_.empty() || runs_.back().first + runs_.back().count != column) {
      runs_.push_back({column, 0});
    }
    ++runs_.back().count;
  }
}

Gather::Gather(int in_features, Range columns, int repeats)
    : Gather(in_features, repeated(columns, repeats)) {}

void Gather::forward(const ConstMatrix& in, const Matrix& out, Context& /*context*/) const {
  int done = 0;
  for (const Range run : runs_) {
    kernels::copy(in.slice_cols(run.first, run.count), out.slice_cols(done, run.count));
    done += run.count;
  }
}

void Gather::backward(const ConstMatrix& /*in*/, const ConstMatrix& /*out*/,
                      const ConstMatrix& grad_out, const Matrix& grad_in, Context& context) {
  if (context.discards(grad_in)) return;
  for (int r = 0; r < grad_in.rows(); ++r) std::fill_n(grad_in.row(r), grad_in.cols(), 0.0f);
  int done = 0;
  for (const Range run : runs_) {
    const Matrix sums = grad_in.slice_cols(run.first, run.count);
    kernels::add(sums, grad_out.slice_cols(done, run.count), sums);
    done += run.count;
  }
}

void Gather::print_detail(std::span<char> text) const {
  std::snprintf(text.data(), text.size(), "%d -> %d", in_features_, out_width(in_features_));
}

}  // namespace moonlet
