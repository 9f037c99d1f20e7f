#include "moonlet/fit/recipes/recipe.hpp"

namespace moonlet {

const Recipe& find_recipe(const std::optional<std::string>& name) {
  static constexpr const Recipe* kRecipes[] = {&kTunedRecipe, &kBestRecipe, &kFastRecipe,
                                               &kPlainRecipe};
  static_assert(std::size(kRecipes) == std::size(kPresetNames));
  return *kRecipes[name ? find_preset(*name) : 0];
}

}  // namespace moonlet
