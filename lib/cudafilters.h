/* libcudafilters: the filters of gst-cuda-filters on any memory, on CUDA or the CPU.
 *
 * A handle is for one thread at a time; different handles are independent. On CUDA, a handle works
 * on the device that is current when it is opened, which must be current whenever it is used,
 * unless it was opened with cudafilters_open_on().
 *
 * A struct that begins with `size` can grow: set that to its sizeof, and zero what you do not use.
 */
#ifndef CUDAFILTERS_H
#define CUDAFILTERS_H

#include <stddef.h>
#include <stdint.h>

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

/* For cudafilters_run(): linear light, with reference white at 1. */
typedef struct {
  float *data;
  size_t stride;     /* bytes from one row to the next; 0 for rows without a gap */
  int width, height; /* 1 to 16384 */
  int channels;      /* 1 (gray), 3 (RGB) or 4 (RGB and premultiplied alpha), interleaved */
  CudaFiltersMemory memory;
} CudaFiltersImage;

/* `filter` is "blur", "median", "nlm", "denoise", "flare", "redact", "rectify", "stereocost" or
 * "stereo". Its parameters start at their defaults. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_open(CudaFilters **handle, const char *filter,
                                                   CudaFiltersBackend backend);

/* On the CUDA device of that number, whichever is current then or later. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_open_on(CudaFilters **handle, const char *filter,
                                                      int device);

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

CUDAFILTERS_API CudaFiltersStatus cudafilters_set_defaults(CudaFilters *handle);

typedef enum {
  CUDAFILTERS_KIND_INTEGER = 0,
  CUDAFILTERS_KIND_BOOLEAN = 1,
  CUDAFILTERS_KIND_NUMBER = 2,
  CUDAFILTERS_KIND_CHOICE = 3,
  CUDAFILTERS_KIND_TEXT = 4
} CudaFiltersKind;

typedef struct {
  size_t size;
  const char *name, *meaning;
  CudaFiltersKind kind;
  double minimum, maximum, initial; /* of a number; NaN is "unset" */
  const char *initial_text;         /* of a choice or a text; may be NULL */
} CudaFiltersParameter;

/* These count from 0, and give NULL or 0 past the end. Their texts live for ever. */
CUDAFILTERS_API const char *cudafilters_filter_name(int index);
CUDAFILTERS_API int cudafilters_parameter(const char *filter, int index,
                                          CudaFiltersParameter *parameter);
CUDAFILTERS_API const char *cudafilters_choice(const char *filter, int parameter, int index);

/* Strides are in bytes, and may be negative, or in an input 0. A plane that is anything but rows of
 * whole pixels goes through a copy in its own memory, and must be aligned to its samples. */
typedef struct {
  void *data;
  ptrdiff_t channel_stride, pixel_stride, row_stride, frame_stride;
} CudaFiltersPlane;

/* By default, floats are linear, other gray and RGB is sRGB, and YUV is BT.709 of limited range. */
typedef enum {
  CUDAFILTERS_TRANSFER_DEFAULT = 0,
  CUDAFILTERS_TRANSFER_LINEAR = 1,
  CUDAFILTERS_TRANSFER_SRGB = 2,
  CUDAFILTERS_TRANSFER_BT709 = 3,
  CUDAFILTERS_TRANSFER_PQ = 4,
  CUDAFILTERS_TRANSFER_HLG = 5
} CudaFiltersTransfer;

typedef enum {
  CUDAFILTERS_MATRIX_BT709 = 0,
  CUDAFILTERS_MATRIX_BT601 = 1,
  CUDAFILTERS_MATRIX_BT2020 = 2
} CudaFiltersMatrix;

typedef enum {
  CUDAFILTERS_RANGE_DEFAULT = 0,
  CUDAFILTERS_RANGE_FULL = 1,
  CUDAFILTERS_RANGE_LIMITED = 2
} CudaFiltersRange;

/* What a detector found, in pixels. */
typedef struct {
  double x, y, width, height;
} CudaFiltersBox;

/* One frame, or several of one kind. */
typedef struct CudaFiltersFrames {
  size_t size;
  /* Any that the elements take, by GStreamer's name. Also "RGBP_16", three planes of 16 bits, and
   * "GRAY_F32", "RGB_F32" and "RGBA_F32", whose alpha is premultiplied. */
  const char *format;
  int width, height;
  int count;
  CudaFiltersMemory memory;
  CudaFiltersPlane planes[4];

  /* The rest only counts in an input. */
  int is_clip; /* the frames follow each other in time; otherwise each stands alone */
  int is_interlaced;
  CudaFiltersTransfer transfer;
  CudaFiltersMatrix matrix;
  CudaFiltersRange range;
  int box_count;
  const CudaFiltersBox *boxes; /* for "redact", in each of the frames */
  /* For the stereo filters. If it is set, these frames are the left views, and those are alike. */
  const struct CudaFiltersFrames *right;
} CudaFiltersFrames;

/* For frames whose size, format, width, height and count are set: places their planes from `data`
 * on, without a gap, and gives the bytes that they take. Either pointer may be NULL. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_lay_out(CudaFiltersFrames *frames, void *data,
                                                      size_t *bytes);

/* Sets the format, width, height and count of what the filter makes of `in`. A format that is set
 * already stays, if the filter can make it. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_describe_output(CudaFilters *handle,
                                                              const CudaFiltersFrames *in,
                                                              CudaFiltersFrames *out);

/* In place of a stream: the call waits for CUDA's default stream, and for its own work. */
#define CUDAFILTERS_WAIT ((void *)-1)

/* Filters all the frames, starting afresh. `stream` is a cudaStream_t. If all frames are on the
 * device, the work is queued there and the call returns at once; otherwise it waits. Only a call
 * with another size, format or window than the last allocates. The output must share no sample with
 * the input, but "redact" may have them the same.
 *
 * A queued call can be captured in a CUDA graph once it has run. The graph keeps the working memory
 * for as long as it lives, whatever becomes of the handle, whose next plain call allocates anew. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_apply(CudaFilters *handle,
                                                    const CudaFiltersFrames *in,
                                                    const CudaFiltersFrames *out, void *stream);

/* The same for the next frame of a clip. Output comes 'lookahead' frames late, so `written` tells
 * whether there was any. At the clip's end, feed NULL until there is none. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_feed(CudaFilters *handle, const CudaFiltersFrames *in,
                                                   const CudaFiltersFrames *out, void *stream,
                                                   int *written);

/* A figure of the latest frame, by the name that the element's messages give it. Waits for it. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_reading(CudaFilters *handle, const char *name,
                                                      double *value);

/* What an element would warn of, such as swapped views, or NULL. The text lives for ever. It is
 * about the latest frame that is finished; with `waits`, all are first. */
CUDAFILTERS_API const char *cudafilters_warning(CudaFilters *handle, int waits);

/* The left camera after rectification, in pixels. */
typedef struct {
  size_t size;
  double focal_x, focal_y, center_x, center_y;
  double disparity_offset; /* the right camera's center_x less this one's */
  double baseline;         /* in millimetres; 0 if unknown */
} CudaFiltersCamera;

/* For a handle of "rectify", with its parameters, and views of this size. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_camera(CudaFilters *handle, int width, int height,
                                                     CudaFiltersCamera *camera);

/* The short way for one image of floats. Returns when `out` is written. The images must be of one
 * size and must share no pixel. Work queued on CUDA's default stream is waited for; other streams
 * are the caller's to wait for. */
CUDAFILTERS_API CudaFiltersStatus cudafilters_run(CudaFilters *handle, const CudaFiltersImage *in,
                                                  const CudaFiltersImage *out);

typedef enum {
  CUDAFILTERS_TYPE_BOOL = 0,
  CUDAFILTERS_TYPE_INT8 = 1,
  CUDAFILTERS_TYPE_UINT8 = 2,
  CUDAFILTERS_TYPE_INT16 = 3,
  CUDAFILTERS_TYPE_UINT16 = 4,
  CUDAFILTERS_TYPE_INT32 = 5,
  CUDAFILTERS_TYPE_UINT32 = 6,
  CUDAFILTERS_TYPE_INT64 = 7,
  CUDAFILTERS_TYPE_UINT64 = 8,
  CUDAFILTERS_TYPE_FLOAT16 = 9,
  CUDAFILTERS_TYPE_BFLOAT16 = 10,
  CUDAFILTERS_TYPE_FLOAT32 = 11,
  CUDAFILTERS_TYPE_FLOAT64 = 12
} CudaFiltersType;

/* Samples without a gap, of which those along the last axis are neighbours. */
typedef struct {
  size_t size;
  void *data;
  CudaFiltersType type;
  CudaFiltersMemory memory;
  int axis_count; /* up to 32 */
  const size_t *shape;
} CudaFiltersArray;

/* What lies before a b c d. */
typedef enum {
  CUDAFILTERS_MODE_REFLECT = 0,  /* c b a */
  CUDAFILTERS_MODE_CONSTANT = 1, /* the window's `constant` */
  CUDAFILTERS_MODE_NEAREST = 2,  /* a a a */
  CUDAFILTERS_MODE_MIRROR = 3,   /* d c b */
  CUDAFILTERS_MODE_WRAP = 4      /* b c d */
} CudaFiltersMode;

/* The window of sample i begins at i - size / 2 - origin. */
typedef struct {
  int axis;
  int size; /* 1 to 8191 */
  int origin;
  CudaFiltersMode mode;
  double sigma; /* of a Gaussian, whose size is odd */
} CudaFiltersAxis;

typedef enum {
  CUDAFILTERS_OPERATION_RANK = 0,
  CUDAFILTERS_OPERATION_MEAN = 1,
  CUDAFILTERS_OPERATION_GAUSSIAN = 2
} CudaFiltersOperation;

typedef struct {
  size_t size;
  CudaFiltersOperation operation;
  int axis_count;
  const CudaFiltersAxis *axes; /* the array's other axes are a batch */
  int64_t rank;                /* from 0 for the minimum; half the samples for the median */
  double constant;
  int omits_nan; /* from the median, the mean or the Gaussian */
} CudaFiltersWindow;

/* Filters an array as scipy.ndimage does. Any filter's handle will do, which only lends its back
 * end and keeps the working memory. The output has the input's shape and any type, and may be the
 * input itself. `stream` is as for cudafilters_apply(). */
CUDAFILTERS_API CudaFiltersStatus cudafilters_filter_array(CudaFilters *handle,
                                                           const CudaFiltersArray *in,
                                                           const CudaFiltersArray *out,
                                                           const CudaFiltersWindow *window,
                                                           void *stream);

/* Such as "1.2.0". */
CUDAFILTERS_API const char *cudafilters_version(void);

/* The cause of this thread's latest failure, valid until its next. */
CUDAFILTERS_API const char *cudafilters_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
