#pragma once

// A network forgets the classes and categories that its new rows lack. So it also learns from
// made-up rows that have them, with the earlier model's answers as targets.

#include <functional>

#include "moonlet/fit/recipes/recipe.hpp"
#include "moonlet/model/model.hpp"
#include "moonlet/nn/tensor.hpp"
#include "moonlet/tasks/targets.hpp"

namespace moonlet {

class Rehearsal {
 public:
  /// Of nothing.
  Rehearsal() = default;
  /// `examples` are the new rows or a sample of them, and `targets` theirs. `encoder` and `decoder`
  /// have grown from the earlier model's.
  Rehearsal(const Model& earlier, const Encoder& encoder, const Decoder& decoder,
            const Examples& examples, const TargetValues& targets, Random random);

  const Tensor& features() const { return features_; }

  /// Calls `train` on `problem` with made-up rows in place of some in each batch. They are among
  /// its held-out rows too, or those would choose a snapshot that has forgotten, but not in the
  /// result. A copy of `features` must follow the problem's inputs.
  Trained train(Problem problem, const std::function<Trained(const Problem&)>& train) const;

 private:
  class Batches;

  Tensor features_;
  Tensor targets_;       ///< As the loss takes them; for classes, probabilities.
  double fraction_ = 0;  ///< Of each batch.
};

/// Gives the classes that have no share in the decoder's baseline their earlier one, and makes the
/// shares add up again.
void keep_shares_of_lacking_classes(const Decoder& earlier, Decoder& decoder);

}  // namespace moonlet
