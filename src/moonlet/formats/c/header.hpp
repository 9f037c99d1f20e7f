#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "moonlet/base/message.hpp"
#include "moonlet/formats/int8/integer_network.hpp"
#include "moonlet/model/model.hpp"

namespace moonlet::c {

struct Header {
  std::string text;
  std::size_t flash_bytes = 0;
  std::size_t ram_bytes = 0;
  Notes notes = {};
};

/// The whole model as one C99 header. With `integers`, they take the place of its network.
Header write_header(const Model& model, std::string_view name,
                    const int8::IntegerNetwork* integers = nullptr);

}  // namespace moonlet::c
