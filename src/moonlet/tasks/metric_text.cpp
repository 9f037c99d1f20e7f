#include "moonlet/tasks/metric_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "moonlet/io/number_text.hpp"
#include "moonlet/io/text.hpp"

namespace moonlet {
namespace {

std::string fixed_text(double value, int decimals) {
  std::string text(32, ' ');
  const auto end =
      std::to_chars(text.data(), &text.back(), value, std::chars_format::fixed, decimals);
  return {text.data(), end.ptr};
}

}  // namespace

std::string metric_text(std::string_view name, double value) {
  if (std::isnan(value)) return "-";
  for (const char* share : {"accuracy", "recall", "precision", "exact_match", "share_below"}) {
    if (name == share) return fixed_text(100 * value, 1) + "%";
  }
  const bool near_one = name == "auc" || name == "average_precision" || name == "log_loss" ||
                        name == "r2" || name == "relative_mse";
  return near_one && std::abs(value) < 1000 ? fixed_text(value + 1e-12, 4) : rounded_text(value);
}

std::string metric_title(std::string name) {
  if (name == "r2") return "R²";
  if (name == "auc") return "AUC";
  if (name == "mae") return "MAE";
  if (name == "rmse") return "RMSE";
  if (name == "log_rmse") return "RMSE of logs";
  if (name == "relative_mse") return "squared error, as a share of the variance,";
  std::ranges::replace(name, '_', ' ');
  return name;
}

}  // namespace moonlet
