#include "moonlet/fit/recipes/recipe.hpp"

#include "moonlet/fit/rows/memory_shares.hpp"
#include "moonlet/fit/rows/stored_rows.hpp"
#include "moonlet/train/ranks.hpp"

namespace moonlet {
namespace {

/// The default comes first.
constexpr const Recipe* kRecipes[] = {&kTunedRecipe, &kBestRecipe, &kPlainRecipe};

}  // namespace

const Recipe& find_recipe(const std::optional<std::string>& name) {
  std::string names;
  for (const Recipe* recipe : kRecipes) {
    if (!name || *name == recipe->name) return *recipe;
    names += (names.empty() ? "" : ", ") + std::string(recipe->name);
  }
  throw Error("there is no preset " + in_quotes(name.value_or("")) + ". The presets are: " + names);
}

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const Recipe* recipe : kRecipes) names.emplace_back(recipe->name);
  return names;
}

std::size_t Problem::count(std::span<const std::uint32_t> rows) const {
  return stored ? stored->count(rows.size() > folds.front().train.size()) : rows.size();
}

std::unique_ptr<BatchSource> Problem::training_rows(std::span<const std::uint32_t> rows,
                                                    const Ranks* sharers, double part) const {
  if (stored) return stored->source(rows.size() > folds.front().train.size(), part);
  return std::make_unique<Dataset>(dataset(rows, sharers));
}

void Problem::require_room(double bytes, const std::string& what, const std::string& remedy) const {
  memory.require(bytes, shares::kNetworks, what, remedy);
}

Dataset Problem::dataset(std::span<const std::uint32_t> rows, const Ranks* sharers) const {
  Dataset all = task == Task::CLASSIFY
                    ? Dataset(inputs.data(), labels.data(), inputs.rows(), inputs.cols(), outputs)
                    : Dataset(inputs.data(), values.data(), inputs.rows(), inputs.cols(), outputs);
  if (!weights.empty()) all.set_row_weights(weights);
  if (!sharers) return all.subset(rows);
  std::vector<std::uint32_t> own;
  for (std::size_t i = sharers->rank(); i < rows.size(); i += sharers->size()) {
    own.push_back(rows[i]);
  }
  // A `Dataset` refuses rows that all have no weight, though other ranks' have some.
  const auto has_weight = [&](std::uint32_t row) { return weights.empty() || weights[row] > 0; };
  if (std::ranges::none_of(own, has_weight)) own.clear();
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
