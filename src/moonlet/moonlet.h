/* Predictions from any moonlet model, for C and the languages that can call it.
 * Link with -lmoonlet_c. Texts are UTF-8, and those that you get live as long as their model. */
#ifndef MOONLET_MOONLET_H
#define MOONLET_MOONLET_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any number of threads may use one model at once. */
typedef struct moonlet_model moonlet_model;

/* These give NULL if they fail. The bytes are not needed afterwards. */
moonlet_model* moonlet_load(const char* path);
moonlet_model* moonlet_load_bytes(const void* bytes, size_t size);
/* Takes NULL too. */
void moonlet_free(moonlet_model* model);

/* What went wrong in this thread's last call that failed; "" if none has. */
const char* moonlet_last_error(void);

/* The raw values in a row, and the predictions for a row. */
int moonlet_inputs(const moonlet_model* model);
int moonlet_outputs(const moonlet_model* model);
/* An input is a column or a part of a text, and an output is a class or a target. NULL if there is
 * none such. */
const char* moonlet_input_name(const moonlet_model* model, int input);
const char* moonlet_output_name(const moonlet_model* model, int output);

/* The raw value of a category: NaN for a gap, and -1 for one that training never saw. Gives -2 if
 * the input holds no categories. It may allocate, so look values up before a real-time loop. */
double moonlet_category(const moonlet_model* model, int input, const char* text);

/* A column of free text takes several inputs, which all have its name. Given any of them, this
 * fills them all in a row of raw values. "" is a gap. Gives 0, or -1 if the input holds no free
 * text. It may allocate. */
int moonlet_text(const moonlet_model* model, int input, const char* text, double* row);

/* Reads rows x inputs raw values, and writes rows x outputs probabilities or values. A gap is NaN,
 * and a date is seconds since 1970 in UTC. Gives 0, or -1 if it fails.
 * It runs on the calling thread and, unless it fails, allocates nothing. */
int moonlet_predict(const moonlet_model* model, const double* in, size_t rows, double* out);

/* The output that is the label for one row's probabilities, under the model's threshold and class
 * weights. Gives -1 if the model does not choose among classes. */
int moonlet_choose(const moonlet_model* model, const double* probabilities);

#ifdef __cplusplus
}
#endif

#endif
