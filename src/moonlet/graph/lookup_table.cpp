#include "moonlet/graph/lookup_table.hpp"

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/arithmetic.hpp"

namespace moonlet {
namespace {

/// Indexing this many codes for each key takes less memory than hashing the key.
constexpr std::size_t kCodesPerKey = 8;

}  // namespace

void LookupTable::validate() const {
  const auto require = [](bool holds, const char* what) {
    if (!holds) throw Error(std::string("a lookup table needs ") + what);
  };
  const std::size_t arity = columns.size();
  require(arity == 1 || arity == 2, "one or two columns");
  require(!keys.empty() && keys.size() % arity == 0 && rows() <= INT32_MAX, "keys for its columns");
  require(!fallback.empty() && vectors.size() == rows() * fallback.size(), "a vector for each key");
  require(
      kernels::all_finite(keys) && kernels::all_finite(vectors) && kernels::all_finite(fallback),
      "finite numbers");
  for (const float* key = keys.data() + arity; key < keys.data() + keys.size(); key += arity) {
    require(std::lexicographical_compare(key - arity, key, key, key + arity),
            "distinct keys in rising order");
  }
}

LookupIndex::LookupIndex(const LookupTable& table) : table_(table) {
  const std::size_t arity = table.columns.size();
  const auto most_codes = static_cast<float>(arity == 1 ? kCodesPerKey * table.rows() : 0);
  std::vector<Slot> others;
  for (std::size_t i = 0; i < table.rows(); ++i) {
    const float* key = &table.keys[i * arity];
    const auto row = static_cast<std::int32_t>(i);
    if (key[0] >= 0 && key[0] < most_codes && key[0] == std::floor(key[0])) {
      row_of_code_.resize(static_cast<std::size_t>(key[0]), -1);
      row_of_code_.push_back(row);
    } else {
      others.push_back({joined(key[0], arity == 2 ? key[1] : 0), row});
    }
  }
  // At most half are taken, so that a search ends soon.
  slots_.resize(std::bit_ceil(2 * others.size() + 2));
  shift_ = 64 - std::countr_zero(slots_.size());
  for (const Slot& slot : others) {
    std::size_t at = home_of(slot.key);
    while (slots_[at].row >= 0) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
  }
}

}  // namespace moonlet
