#pragma once

// The core: networks and their training, for hosts, microcontrollers and WebAssembly.

#include "moonlet/base/error.hpp"
#include "moonlet/kernels/parallel.hpp"
#include "moonlet/kernels/target.hpp"
#include "moonlet/nn/activation_layer.hpp"
#include "moonlet/nn/affine.hpp"
#include "moonlet/nn/dataset.hpp"
#include "moonlet/nn/dense.hpp"
#include "moonlet/nn/dropout.hpp"
#include "moonlet/nn/embedding.hpp"
#include "moonlet/nn/gather.hpp"
#include "moonlet/nn/mlp.hpp"
#include "moonlet/nn/norm.hpp"
#include "moonlet/nn/parallel.hpp"
#include "moonlet/nn/perceptron.hpp"
#include "moonlet/nn/residual.hpp"
#include "moonlet/nn/sequential.hpp"
#include "moonlet/nn/sparse_input.hpp"
#include "moonlet/nn/weight_bytes.hpp"
#include "moonlet/train/mlp_memory.hpp"
#include "moonlet/train/trainer.hpp"
