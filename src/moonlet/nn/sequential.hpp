#pragma once

#include <memory>
#include <vector>

#include "moonlet/kernels/dense.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/layer.hpp"

namespace moonlet {

/// Layers that run one after another. A subclass may wrap `forward` and `backward`, and may change
/// `out` after the inner `forward`, as a skip connection does.
class Sequential : public Layer {
 public:
  Sequential() = default;
  Sequential(Sequential&&) = default;
  Sequential& operator=(Sequential&&) = default;

  /// Takes ownership. Fails if the layer does not fit the width before it.
  Sequential& add(Layer* layer) { return add(std::unique_ptr<Layer>(layer)); }
  Sequential& add(std::unique_ptr<Layer> layer);

  using Layer::backward;
  using Layer::forward;
  void forward(const ConstMatrix& in, const Matrix& out, Context& context) const override;
  void backward(const ConstMatrix& in, const ConstMatrix& out, const ConstMatrix& grad_out,
                const Matrix& grad_in, Context& context) override;
  int in_width() const override;
  int out_width(int in_width) const override;
  size_t workspace_floats(const Pass& pass, int in_width) const override;
  bool splits_rows() const override { return children_split_rows(); }
  const char* kind() const override { return "sequential"; }
  const ActivationLayer* last_activation() const override;
  bool gives_probabilities() const override {
    return first_child() && child(child_count() - 1).gives_probabilities();
  }
#if !MOONLET_PORTABLE
  Description describe() const override;
#endif
  Sequential* as_sequential() final { return this; }

#if MOONLET_PORTABLE
  // For `Trainer`: a device's way to learn from one row, once the network is prepared.

  /// What `forward_row` keeps, or 0 unless the network is dense layers and their activations alone.
  size_t row_floats(const Layer* skipped) const;
  /// The outputs are the last of what it puts in `kept`.
  void forward_row(const float* in, float* kept) const;
  /// `delta` is where those outputs were, and now holds their gradient.
  void update_row(const float* in, float* delta, const kernels::UpdateRule& rule,
                  const ArenaState& state);
#endif

 protected:
  void plan() override;

 private:
  /// A layer, or a `Dense` together with the activation after it.
  struct Step {
    Layer* layer;
    int width;  ///< Of the output, or 0 if that depends on the input.
    bool is_dense;
    ActType activation;

    Dense& dense() const { return *static_cast<Dense*>(layer); }
    bool stores_slopes() const {
      return activation != ActType::LINEAR && activation != ActType::RELU;
    }
    int kept_cols(int out_width) const;
    Matrix stored_slopes(const Matrix& out) const;
    kernels::Slopes slopes(const Matrix& out) const;
  };
  struct Layout;

  static bool fuses_with_next(Layer* layer);
  int step_count(const Pass& pass) const;
  int width_after(int step, int in_width) const;
  Layout layout(const Pass& pass, int in_width) const;
  void run_step(const Step& step, const ConstMatrix& in, const Matrix& out, const Matrix& slopes,
                Context& context) const;
  void forward_for_prediction(const ConstMatrix& in, const Matrix& out, Context& context) const;
  void forward_for_training(const ConstMatrix& in, const Matrix& out, Context& context) const;
  int first_trainable_step(int steps) const;

  std::vector<Step> steps_;
#if MOONLET_PORTABLE
  friend class MLP;
  const void* present_class() const;
  const void* plain_class_ =
      present_class();  ///< `Sequential` or `MLP`, as its constructor saw it.
#else
  std::vector<kernels::DenseLayer> chain_;  ///< The whole network, if it is small and all dense.
  int chain_width_ = 0;
#endif
};

}  // namespace moonlet
