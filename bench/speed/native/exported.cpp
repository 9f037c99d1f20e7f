// Moonlet's exported C on one row. The compiler is given the header that export.cpp printed.
#include "harness.hpp"

int main(int /*count*/, char** arguments) {
  bench::time_inference(bench::Trial(arguments),
                        [](auto in, auto out) { net_predict(in.data(), out.data()); });
}
