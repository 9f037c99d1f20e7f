// The ESP32's EEPROM, kept in a file of the host.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <string.h>

class EEPROMClass {
 public:
  void begin(size_t size) {
    size_ = size;
    memset(bytes_, 0xFF, size);
    if (FILE* file = fopen("flash.bin", "rb")) {
      fread(bytes_, 1, size, file);
      fclose(file);
    }
  }
  uint8_t* getDataPtr() { return bytes_; }
  bool commit() {
    FILE* file = fopen("flash.bin", "wb");
    return fwrite(bytes_, 1, size_, file) == size_ && fclose(file) == 0;
  }

 private:
  uint8_t bytes_[4096];
  size_t size_ = 0;
};

inline EEPROMClass EEPROM;
