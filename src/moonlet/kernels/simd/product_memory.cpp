#include "moonlet/kernels/product_memory.hpp"

#include <utility>

#include "moonlet/kernels/simd/product.hpp"

namespace moonlet::kernels {
namespace {

constexpr size_t kFloats = sizeof(ProductScratch) / sizeof(float);

thread_local float* in_use = nullptr;

}  // namespace

ProductScratch& ProductScratch::mine() {
  if (!in_use) {
    thread_local const Buffer own(kFloats);
    in_use = own.data();
  }
  return *reinterpret_cast<ProductScratch*>(in_use);
}

ProductMemory::ProductMemory() : memory_(kFloats) {}

ProductMemory::Loan::Loan(ProductMemory& memory)
    : before_(std::exchange(in_use, memory.memory_.data())) {}

ProductMemory::Loan::~Loan() { in_use = before_; }

}  // namespace moonlet::kernels
