#pragma once

#include <functional>

#include "moonlet/base/error.hpp"

namespace moonlet {

struct Progress {
  double done = 0;  ///< From 0 to 1.
  double loss = 0;
  double seconds_left = 0;
};

/// Called about 20 times a second, on the thread that called `fit`. Return false to cancel.
using ProgressCallback = std::function<bool(const Progress&)>;

class Cancelled : public Error {
 public:
  Cancelled() : Error("training was cancelled") {}
};

}  // namespace moonlet
