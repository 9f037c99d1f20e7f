#include "moonlet/kernels/target.hpp"

#include <cstdlib>

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/simd/highway_targets.hpp"

namespace moonlet {
namespace {

std::atomic<int64_t> chosen_target{0};

const char* name_of(int64_t target) {
  if (target == HWY_SCALAR || target == HWY_EMU128) return "scalar";
  if (target == HWY_AVX3) return "AVX-512";
  return HWY_ARCH_ARM ? "NEON" : hwy::TargetName(target);
}

std::vector<int64_t> usable_targets() {
  std::vector<int64_t> targets;
  for (int64_t rest = (hwy::SupportedTargets() | HWY_STATIC_TARGET) & HWY_TARGETS; rest != 0;
       rest &= rest - 1) {
    targets.push_back(rest & -rest);
  }
  return targets;
}

void choose(int64_t target) {
  hwy::ChosenTarget chooser;
  chooser.Update(target);
  chosen_target = target;
  kernels::chosen_table_index = chooser.GetIndex();
}

}  // namespace

std::atomic<size_t> kernels::chosen_table_index{0};

size_t kernels::choose_table_index() {
  const char* asked = std::getenv("MOONLET_SIMD");
  if (asked && *asked) {
    use_simd_target(asked);
  } else {
    choose(usable_targets().front());
  }
  return chosen_table_index;
}

const char* simd_target() {
  kernels::table_index();
  return name_of(chosen_target);
}

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const int64_t target : usable_targets()) names.emplace_back(name_of(target));
  return names;
}

void use_simd_target(const std::string& name) {
  std::string known;
  for (const int64_t target : usable_targets()) {
    if (name == name_of(target)) return choose(target);
    known += (known.empty() ? "" : ", ") + std::string(name_of(target));
  }
  fail("this CPU and build have no SIMD target \"%s\". Set MOONLET_SIMD to one of: %s.",
       name.c_str(), known.c_str());
}

}  // namespace moonlet
