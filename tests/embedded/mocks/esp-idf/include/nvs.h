// ESP-IDF's storage, with one blob, kept in a file.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

using esp_err_t = int;
using nvs_handle_t = uint32_t;
enum nvs_open_mode_t { NVS_READONLY, NVS_READWRITE };
#define ESP_OK 0
#define ESP_ERROR_CHECK(call) ((call) == ESP_OK ? void() : std::abort())

inline esp_err_t nvs_open(const char*, nvs_open_mode_t, nvs_handle_t*) { return ESP_OK; }
inline esp_err_t nvs_commit(nvs_handle_t) { return ESP_OK; }
inline void nvs_close(nvs_handle_t) {}

inline esp_err_t nvs_get_blob(nvs_handle_t, const char*, void* value, size_t* length) {
  std::FILE* file = std::fopen("flash.bin", "rb");
  if (!file) return -1;
  *length = std::fread(value, 1, *length, file);
  return std::fclose(file);
}

inline esp_err_t nvs_set_blob(nvs_handle_t, const char*, const void* value, size_t length) {
  std::FILE* file = std::fopen("flash.bin", "wb");
  std::fwrite(value, 1, length, file);
  return std::fclose(file);
}
