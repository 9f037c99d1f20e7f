/* Predicts for the shop's rows on more threads than a model has memory for at once, counting every
 * allocation. Prints one row's answer, and exits with the line of the first check that fails. */
#include <math.h>
#include <moonlet/moonlet.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : exit(__LINE__))
enum { kRows = 130, kInputs = 2, kOutputs = 2, kThreads = 24 };

static __thread int allocations;
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* malloc(size_t size) { return ++allocations, __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return ++allocations, __libc_calloc(count, size); }

static moonlet_model* model;
static double in[kRows][kInputs], expected[kRows][kOutputs];

static void* predict_from_a_cold_thread(void* unused) {
  double out[kRows][kOutputs];
  allocations = 0;
  for (size_t rows = 1; rows <= kRows; rows += 43) {
    CHECK(moonlet_predict(model, in[0], rows, out[0]) == 0);
    for (size_t r = 0; r < rows; ++r) CHECK(fabs(out[r][0] - expected[r][0]) < 1e-5);
  }
  CHECK(allocations == 0);
  return unused;
}

int main(void) {
  CHECK(*moonlet_last_error() == 0);
  CHECK(!moonlet_load("absent") && strstr(moonlet_last_error(), "absent"));
  CHECK(!moonlet_load_bytes("text", 4) && !moonlet_load(NULL) && moonlet_inputs(NULL) == -1);
  moonlet_free(NULL);

  allocations = 0;
  model = moonlet_load("shop.moonlet");
  CHECK(model && allocations > 0);
  CHECK(moonlet_inputs(model) == kInputs && moonlet_outputs(model) == kOutputs);
  CHECK(strcmp(moonlet_input_name(model, 1), "town") == 0 && !moonlet_input_name(model, 2));
  CHECK(moonlet_category(model, 1, "never seen") == -1 && isnan(moonlet_category(model, 1, "")));
  CHECK(moonlet_category(model, 0, "a,b") == -2);
  for (int r = 0; r < kRows; ++r) {
    in[r][0] = r;
    in[r][1] = moonlet_category(model, 1, "a,b");
  }
  CHECK(moonlet_predict(model, in[0], kRows, expected[0]) == 0);
  printf("%s %.9g\n", moonlet_output_name(model, moonlet_choose(model, expected[30])),
         expected[30][0]);

  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) {
    CHECK(pthread_create(&threads[i], NULL, predict_from_a_cold_thread, NULL) == 0);
  }
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);

  in[0][0] = INFINITY;
  for (int i = 0; i < 1000; ++i) CHECK(moonlet_predict(model, in[0], 1, expected[0]) == -1);
  CHECK(strstr(moonlet_last_error(), "value"));
  moonlet_free(model);
  return 0;
}
