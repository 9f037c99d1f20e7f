// What the examples use of Arduino, and the macros with which its cores break other code.
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define abs(x) ((x) > 0 ? (x) : -(x))
#define round(x) ((long)((x) + 0.5))
#define sq(x) ((x) * (x))
#define constrain(x, low, high) min(max(x, low), high)
#define bit(b) (1UL << (b))
#define word(...) makeWord(__VA_ARGS__)
#define radians(x) ((x) / 57.3)
#define degrees(x) ((x)*57.3)
#define B0 0
#define B1 1
#define CHANGE 1
#define DEFAULT 1
#define DISABLED 0
#define EXTERNAL 0
#define HIGH 1
#define INPUT 0
#define LOW 0
#define OUTPUT 1
#define PI 3.14159
#define SERIAL 0
#define F(text) text

using byte = uint8_t;
using boolean = bool;

struct Stream {
  void begin(long) {}
  void flush() {}
  void print(const char* text) { printf("%s", text); }
  void println(const char* text) { puts(text); }
  void println(int number) { printf("%d\n", number); }
};
extern Stream Serial;

inline void delay(unsigned long) {}
void setup();
void loop();
