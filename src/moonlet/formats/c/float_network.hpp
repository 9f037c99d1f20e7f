#pragma once

#include <cstddef>

#include "moonlet/formats/c/source.hpp"
#include "moonlet/graph/graph.hpp"

namespace moonlet::c {

/// Writes `NAME_network`, and returns the bytes of its arrays on the stack.
std::size_t write_float_network(Source& source, const Graph& graph);

/// If an `MLP` could take over the network's parameters, writes what it needs and returns true.
bool write_mlp_shape(Source& source, const Graph& graph);

/// Defines the C function `NAME_function(x, count, y)`, which may work in place.
void define_activation(Source& source, ActType function);

}  // namespace moonlet::c
