// The header for sketches. Arduino finds a library only by a header at the top of src/.
#pragma once

#if __cplusplus <= 201703L
#error \
    "moonlet learns only with C++20: compile with -std=gnu++20. An exported model needs no library."
#else

// Arduino.h makes macros of these, which would rewrite the standard library's functions.
#pragma push_macro("abs")
#pragma push_macro("max")
#pragma push_macro("min")
#pragma push_macro("round")
#undef abs
#undef max
#undef min
#undef round

#include "moonlet/moonlet.hpp"

#pragma pop_macro("abs")
#pragma pop_macro("max")
#pragma pop_macro("min")
#pragma pop_macro("round")

#endif
