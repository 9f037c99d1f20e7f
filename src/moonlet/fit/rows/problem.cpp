#include "moonlet/fit/rows/problem.hpp"

#include "moonlet/fit/rows/memory_budget.hpp"
#include "moonlet/fit/rows/stored_rows.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {

std::size_t Problem::count(int fold) const {
  return stored ? stored->count(fold == kAllRows && plan.learns_from_every_row)
                : sample(fold).size();
}

std::unique_ptr<BatchSource> Problem::batches(int fold, const Ranks* ranks_of_run) const {
  std::unique_ptr<BatchSource> real =
      stored ? stored->source(fold == kAllRows)
             : std::make_unique<Dataset>(dataset(sample(fold), ranks_of_run));
  return rehearse ? rehearse(std::move(real)) : std::move(real);
}

void Problem::require_room(double bytes, const std::string& what, const Message& remedy) const {
  memory.require(bytes, budget::kNetworks, what, remedy);
}

Dataset Problem::dataset(std::span<const std::uint32_t> rows, const Ranks* ranks_of_run) const {
  Dataset all = !labels.empty()
                    ? Dataset(inputs.data(), labels.data(), inputs.rows(), inputs.cols(), outputs)
                    : Dataset(inputs.data(), values.data(), inputs.rows(), inputs.cols(), outputs);
  if (!weights.empty()) all.set_row_weights(weights);
  if (!ranks_of_run) return all.subset(rows);
  std::vector<std::uint32_t> own;
  for (std::size_t i = ranks_of_run->rank(); i < rows.size(); i += ranks_of_run->size()) {
    own.push_back(rows[i]);
  }
  // A `Dataset` refuses rows that all have no weight, though other ranks' have some.
  if (std::ranges::none_of(own, [&](std::uint32_t row) { return has_weight(row); })) own.clear();
  return all.subset(own);
}

std::vector<float> Problem::predict(const Layer& network, std::span<const std::uint32_t> rows,
                                    int threads) const {
  const auto count = static_cast<int>(rows.size());
  std::vector<float> out(rows.size() * outputs);
  if (count == 0) return out;
  network.predict(inputs_of(rows), Matrix(out.data(), count, outputs), threads);
  return out;
}

}  // namespace moonlet
