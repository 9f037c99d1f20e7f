#include <cctype>
#include <cstdio>

#include "moonlet/nn/layer.hpp"

namespace moonlet {
namespace {

/// 1234567 as "1,234,567".
class Grouped {
 public:
  explicit Grouped(size_t value) {
    for (int digits = 0; value > 0 || digits == 0; value /= 10, ++digits) {
      if (digits > 0 && digits % 3 == 0) text_[--start_] = ',';
      text_[--start_] = static_cast<char>('0' + value % 10);
    }
  }
  const char* text() const { return text_ + start_; }

 private:
  char text_[28] = {};
  int start_ = sizeof text_ - 1;
};

void print_layer(const Layer& layer, int index, int indent) {
  char detail[32] = "";
  layer.print_detail(detail);
  const size_t count = layer.parameter_count();
  std::printf("%*s[%2d] %-*s %-18s %13s\n", indent, "", index, indent < 18 ? 18 - indent : 0,
              layer.kind(), detail, Grouped(count).text());
  for (int i = 0; i < layer.child_count(); ++i) print_layer(layer.child(i), i, indent + 2);
}

}  // namespace

void Layer::summary() const {
  const int count = child_count();
  std::printf("%c%s model  (%d layer%s)\n", std::toupper(kind()[0]), kind() + 1,
              count > 0 ? count : 1, count > 1 ? "s" : "");
  if (count == 0) print_layer(*this, 0, 0);
  for (int i = 0; i < count; ++i) print_layer(child(i), i, 0);
  std::printf("Total parameters: %s\n", Grouped(parameter_count()).text());
}

}  // namespace moonlet
