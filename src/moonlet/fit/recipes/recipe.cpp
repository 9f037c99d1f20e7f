#include "moonlet/fit/recipes/recipe.hpp"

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

}  // namespace moonlet
