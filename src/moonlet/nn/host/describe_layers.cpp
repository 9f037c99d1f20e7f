// What each built-in layer adds to its description.

#include <typeinfo>

#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/dropout.hpp"
#include "moonlet/nn/embedding.hpp"
#include "moonlet/nn/feed_forward.hpp"
#include "moonlet/nn/gather.hpp"
#include "moonlet/nn/mlp.hpp"
#include "moonlet/nn/norm.hpp"
#include "moonlet/nn/sequential.hpp"

namespace moonlet {

Description ActivationLayer::describe() const {
  return {.kind = kind(), .attributes = {{"function", name_of(type_)}}};
}

Description Dropout::describe() const {
  Description description = describe_structure();
  description.attributes["rate"] = double{rate_};
  return description;
}

Description CategoryEmbedding::describe() const {
  Description description = describe_structure();
  description.attributes["categories"] = categories_;
  return description;
}

Description FeedForward::describe() const {
  Description description = describe_structure();
  description.kind = Sequential::kind();
  return description;
}

Description Gather::describe() const {
  Description description = describe_structure();
  description.attributes["inputs"] = static_cast<double>(in_features_);
  description.attributes["columns"] = columns_;
  return description;
}

Description LayerNorm::describe() const {
  Description description = describe_structure();
  description.attributes["epsilon"] = double{epsilon_};
  return description;
}

Description BatchNorm::describe() const {
  Description description = describe_structure();
  description.attributes["epsilon"] = double{epsilon_};
  description.attributes["momentum"] = double{momentum_};
  return description;
}

// A subclass may have a `forward` of its own, which its layers alone would not reproduce.
Description Sequential::describe() const {
  const bool plain = typeid(*this) == typeid(Sequential) || typeid(*this) == typeid(MLP);
  return plain ? describe_structure() : Layer::describe();
}

}  // namespace moonlet
