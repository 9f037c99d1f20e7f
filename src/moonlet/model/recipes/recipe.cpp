#include "moonlet/model/recipes/recipe.hpp"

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

Dataset Problem::dataset(std::span<const std::uint32_t> rows) const {
  Dataset all = task == Task::CLASSIFY
                    ? Dataset(inputs.data(), labels.data(), inputs.rows(), inputs.cols(), outputs)
                    : Dataset(inputs.data(), values.data(), inputs.rows(), inputs.cols(), outputs);
  if (!weights.empty()) all.set_row_weights(weights);
  return all.subset(rows);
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
