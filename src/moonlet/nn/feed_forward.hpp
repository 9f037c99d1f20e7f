#pragma once

#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/norm.hpp"
#include "moonlet/nn/sequential.hpp"

namespace moonlet {

/// A transformer's MLP: down(f(up(x))), or down(f(gate(x)) × up(x)) if it is gated. It is a tree of
/// the other layers, so it trains, saves and exports as they do.
class FeedForward final : public Sequential {
 public:
  enum class Norm : uint8_t { NONE, LAYER, RMS };

  struct Config {
    ActType activation = ActType::GELU;
    bool gated = false;  ///< With SILU this is SwiGLU, and with GELU it is GeGLU.
    bool use_bias = true;
    Norm norm = Norm::NONE;
    bool norm_after = false;  ///< norm(x + mlp(x)) as in BERT, instead of x + mlp(norm(x)).
    float epsilon = 1e-5f;
    bool residual = false;
  };

  FeedForward(int width, int hidden) : FeedForward(width, hidden, Config()) {}
  FeedForward(int width, int hidden, const Config& config);

  const Config& config() const { return config_; }
  int width() const { return up_->in_features(); }
  int hidden() const { return up_->out_features(); }
  Dense& up() const { return *up_; }
  Dense& down() const { return *down_; }
  /// Null unless the block has one.
  Dense* gate() const { return gate_; }
  LayerNorm* norm() const { return norm_; }

  const char* kind() const override { return "feed_forward"; }
  void print_detail(std::span<char> text) const override;
#if !MOONLET_PORTABLE
  Description describe() const override;
#endif

 private:
  void add_mlp(Sequential& to, int width, int hidden);
  void add_norm(Sequential& to, int width);

  Config config_;
  Dense* gate_ = nullptr;
  Dense* up_ = nullptr;
  Dense* down_ = nullptr;
  LayerNorm* norm_ = nullptr;
};

}  // namespace moonlet
