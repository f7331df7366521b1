/* libcudafilters: blur, denoise and flare float images, on CUDA or the CPU.
 *
 * A handle is for one thread at a time; different handles are independent. On CUDA, a handle works
 * on the device that is current when it is opened, which must be current whenever it is used. */
#ifndef CUDAFILTERS_H
#define CUDAFILTERS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CUDAFILTERS_API __attribute__((visibility("default")))

typedef struct CudaFilters CudaFilters;

typedef enum {
  CUDAFILTERS_OK = 0,
  CUDAFILTERS_ERROR_ARGUMENT = 1,
  CUDAFILTERS_ERROR_MEMORY = 2,
  CUDAFILTERS_ERROR_DEVICE = 3,
  CUDAFILTERS_ERROR_FILE = 4
} CudaFiltersStatus;

typedef enum {
  CUDAFILTERS_BACKEND_AUTO = 0, /* CUDA where a device works, else the CPU */
  CUDAFILTERS_BACKEND_CUDA = 1,
  CUDAFILTERS_BACKEND_CPU = 2
} CudaFiltersBackend;

typedef enum { CUDAFILTERS_MEMORY_HOST = 0, CUDAFILTERS_MEMORY_DEVICE = 1 } CudaFiltersMemory;

/* Linear light, with reference white at 1. NaN and infinity are read as 0. */
typedef struct {
  float *data;
  size_t stride;     /* bytes from one row to the next; 0 for rows without a gap */
  int width, height; /* 1 to 16384 */
  int channels;      /* 1 (gray), 3 (RGB) or 4 (RGB and premultiplied alpha), interleaved */
  CudaFiltersMemory memory;
} CudaFiltersImage;

/* `filter` is "blur", "nlm", "denoise" or "flare". Its parameters start at their defaults. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_open(CudaFilters **handle, const char *filter,
                                                   CudaFiltersBackend backend);

/* Takes NULL too. */
CUDAFILTERS_API void cudafilters_close(CudaFilters *handle);

/* The back end in use: CUDAFILTERS_BACKEND_AUTO only for NULL. */
CUDAFILTERS_API CudaFiltersBackend cudafilters_backend(const CudaFilters *handle);

/* Parameters have the names, ranges and meanings of the element's properties. Choices and paths are
 * text. A value that is refused changes nothing. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_set(CudaFilters *handle, const char *name,
                                                  double value);
CUDAFILTERS_API CudaFiltersStatus cudafilters_set_text(CudaFilters *handle, const char *name,
                                                       const char *text);

/* Returns when `out` is written. The images must be of one size and must share no pixel. Work
 * queued on CUDA's default stream is waited for; other streams are the caller's to wait for. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_run(CudaFilters *handle, const CudaFiltersImage *in,
                                                  const CudaFiltersImage *out);

/* The cause of this thread's latest failure, valid until its next. */
CUDAFILTERS_API const char *cudafilters_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
