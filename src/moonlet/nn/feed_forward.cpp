#include "moonlet/nn/feed_forward.hpp"

#include <cstdio>

#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/parallel.hpp"
#include "moonlet/nn/residual.hpp"

namespace moonlet {

FeedForward::FeedForward(int width, int hidden, const Config& config) : config_(config) {
  auto skipped = config.residual ? std::make_unique<Sequential>() : nullptr;
  Sequential& body = skipped ? *skipped : *this;
  if (!config.norm_after) add_norm(body, width);
  add_mlp(body, width, hidden);
  if (skipped) add(new Residual(std::move(skipped)));
  if (config.norm_after) add_norm(*this, width);
}

void FeedForward::add_mlp(Sequential& to, int width, int hidden) {
  if (config_.gated) {
    auto gating = std::make_unique<Sequential>();
    gating->add(gate_ = new Dense(width, hidden, config_.use_bias));
    gating->add(new ActivationLayer(config_.activation));
    auto product = std::make_unique<Parallel>(Merge::PRODUCT);
    product->add(std::move(gating)).add(up_ = new Dense(width, hidden, config_.use_bias));
    to.add(std::move(product));
  } else {
    to.add(up_ = new Dense(width, hidden, config_.use_bias));
    to.add(new ActivationLayer(config_.activation));
  }
  to.add(down_ = new Dense(hidden, width, config_.use_bias));
}

void FeedForward::add_norm(Sequential& to, int width) {
  if (config_.norm == Norm::NONE) return;
  const auto form = config_.norm == Norm::RMS ? LayerNorm::RMS : LayerNorm::STANDARD;
  to.add(norm_ = new LayerNorm(width, form, config_.epsilon));
}

void FeedForward::print_detail(std::span<char> text) const {
  std::snprintf(text.data(), text.size(), "%d -> %d%s", width(), hidden(), gate_ ? " gated" : "");
}

}  // namespace moonlet
