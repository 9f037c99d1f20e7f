#pragma once

#include "moonlet/base/buffer.hpp"
#include "moonlet/base/config.hpp"

#if !MOONLET_PORTABLE
namespace moonlet::kernels {

/// The scratch of matrix products, for callers that cannot let a thread allocate its own.
class ProductMemory {
 public:
  ProductMemory();

  /// While one lives, its thread's products use this memory.
  class Loan {
   public:
    explicit Loan(ProductMemory& memory);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

   private:
    float* before_;
  };

 private:
  Buffer memory_;
};

}  // namespace moonlet::kernels
#endif
