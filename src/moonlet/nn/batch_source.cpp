#include "moonlet/nn/batch_source.hpp"

#include <cmath>

#include "moonlet/base/error.hpp"

namespace moonlet {

void check_finite(const BatchSource& data, const char* name) {
  for (size_t row = 0; row < data.rows(); ++row) {
    uint32_t pick = 0;
    const Batch one = data.batch(row, 1, nullptr, &pick);
    const auto check = [&](const float* values, int count, const char* what) {
      for (int i = 0; i < count; ++i) {
        if (std::isfinite(values[i])) continue;
        fail("%s row %lu, %s %d is NaN or infinite. Fill in the value, or leave out the row.", name,
             static_cast<unsigned long>(one.targets.position(0)), what, i);
      }
    };
    if (!one.inputs.empty()) check(one.inputs.row(0), data.features(), "feature");
#if !MOONLET_PORTABLE
    if (one.sparse) {
      const SparseMatrix entries = one.sparse_rows();
      check(entries.values + entries.begin(0), static_cast<int>(entries.end(0) - entries.begin(0)),
            "entry");
    }
#endif
    if (!data.has_labels()) check(one.targets.row(0), data.outputs(), "target");
  }
}

}  // namespace moonlet
