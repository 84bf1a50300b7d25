/* The C API, for languages that cannot call C++. No exception crosses it.
 *
 * A call that can fail returns an error that the caller frees, or NULL, and leaves NULL in its
 * outputs if it fails. What a handle gives out lives until the handle is freed. Threads may share a
 * model, a session or a result. Each `_free` takes NULL too. Text is UTF-8. */

#pragma once

#include <stddef.h>
#include <stdint.h>

#include "inferry/export.hpp"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct inferry_error inferry_error;
typedef struct inferry_model inferry_model;
typedef struct inferry_session inferry_session;
typedef struct inferry_result inferry_result;

/* A view of CPU memory, which it does not own. */
typedef struct {
  const char* name;
  const void* data;
  const char* dtype; /* NumPy's name, such as "uint8" or "float32". */
  size_t rank;
  const int64_t* shape;
  const int64_t* strides; /* In elements; NULL is row-major, as every view that we give out is. */
} inferry_tensor;

/* Set one of the first three. The memory need last only for the call. */
typedef struct {
  const char* path;
  const void* bytes;            /* The contents of a picture's file. */
  const inferry_tensor* pixels; /* uint8 of shape [height, width, channels]. */
  size_t byte_count;
  const char* pixel_format; /* "bgr", "nv12" and so on; NULL is grey, RGB or RGBA. */
} inferry_picture;

/* A class, an object, a segment or a line of text. What it does not have is 0. */
typedef struct {
  int id;
  const char* text; /* Its label, or what was read. */
  float score;
  float box[4]; /* x1, y1, x2, y2. */
} inferry_item;

INFERRY_API const char* inferry_version(void);

/* One of the codes in docs/api.md, such as "not_found". */
INFERRY_API const char* inferry_error_code(const inferry_error* error);
INFERRY_API const char* inferry_error_message(const inferry_error* error);
INFERRY_API void inferry_error_free(inferry_error* error);

/* `options` is NULL or a JSON object, with the names that Python's `load` takes: engine, device,
 * threads, batch_size, decode, task, normalize, raw, options, and the filters. */
INFERRY_API inferry_error* inferry_model_load(const char* name, const char* options,
                                              inferry_model** model);
/* Fills `count` results, in order, each to be freed. A picture that fails has its own error.
 * `filters` is NULL or a JSON object with top_k, score, iou, classes or max_objects. */
INFERRY_API inferry_error* inferry_model_predict(const inferry_model* model,
                                                 const inferry_picture* pictures, size_t count,
                                                 const char* filters, inferry_result** results);
INFERRY_API void inferry_model_free(inferry_model* model);

/* Any network, tensors in and out. `options` may have engine, device, threads and options. */
INFERRY_API inferry_error* inferry_session_load(const char* path, const char* options,
                                                inferry_session** session);
/* NULL past the last. */
INFERRY_API const char* inferry_session_input_name(const inferry_session* session, size_t index);
INFERRY_API inferry_error* inferry_session_run(const inferry_session* session,
                                               const inferry_tensor* inputs, size_t count,
                                               inferry_result** outputs);
INFERRY_API void inferry_session_free(inferry_session* session);

/* Why the picture failed, or NULL. */
INFERRY_API const inferry_error* inferry_result_error(const inferry_result* result);
/* The whole answer, as `inferry run --json` prints it. NULL if memory runs out. */
INFERRY_API const char* inferry_result_json(const inferry_result* result);
/* Each is NULL past the last. The tensors are a network's outputs, or else "mask", "map" or
 * "embedding". */
INFERRY_API const inferry_item* inferry_result_item(const inferry_result* result, size_t index);
INFERRY_API const inferry_tensor* inferry_result_tensor(const inferry_result* result, size_t index);
INFERRY_API void inferry_result_free(inferry_result* result);

#ifdef __cplusplus
}
#endif
