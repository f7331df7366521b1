/* Planes of samples, and the few facts about them that both back ends share. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A formula that compiles for the host and, under nvcc, for the device as well. */
#ifdef __CUDACC__
#define CF_FORMULA static __host__ __device__ __forceinline__
#else
#define CF_FORMULA static inline __attribute__((always_inline))
#endif

/* Before a loop whose array must end up in registers. */
#ifdef __CUDA_ARCH__
#define CF_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define CF_UNROLL
#else
#define CF_UNROLL _Pragma("GCC unroll 32")
#endif

enum { CF_MAX_SIZE = 16384, CF_MAX_FRAMES = 255, CF_NO_ALPHA = -1 };

typedef enum { CF_U8, CF_U16, CF_F32 } CfSampleType;

typedef struct {
  uint8_t *data;
  ptrdiff_t stride; /* bytes */
  int width, height;
  int channels; /* interleaved samples in a pixel, 1 to 4 */
  CfSampleType type;
  int depth; /* bits in a code; unused for floats, whose white is 1 */
  int shift; /* bits below the code */
  int alpha; /* the channel that holds straight alpha, or CF_NO_ALPHA */
} CfPlane;

/* One plane through a window of frames, which lie in the slots of a ring. */
typedef struct {
  CfPlane plane; /* in slot 0 */
  size_t slot_bytes;
  int slots;
  int first;   /* the slot of the oldest frame */
  int count;   /* frames in the window */
  int current; /* which of them is being filtered */
} CfStack;

/* Pictures like a source and its destination, each so many bytes after the one before. */
typedef struct {
  int count;
  ptrdiff_t src_step, dst_step;
} CfBatch;

enum { CF_LARGEST_BATCH = 65535 }; /* the depth of a grid in CUDA */

/* How far a window reaches from its centre. */
typedef struct {
  int x, y;
} CfRadius;

/* How often a plane's width and height are halved. */
typedef struct {
  int x, y;
} CfShift;

CF_FORMULA int cf_min(int a, int b) {
  return a < b ? a : b;
}
CF_FORMULA int cf_max(int a, int b) {
  return a > b ? a : b;
}
CF_FORMULA int cf_clamp(int value, int low, int high) {
  return cf_min(cf_max(value, low), high);
}
CF_FORMULA int cf_abs(int value) {
  return value < 0 ? -value : value;
}
CF_FORMULA int cf_ceil_div(int value, int unit) {
  return (value + unit - 1) / unit;
}
CF_FORMULA int cf_round_up(int value, int unit) {
  return cf_ceil_div(value, unit) * unit;
}

/* The bits that a number above 0 takes. */
CF_FORMULA int cf_bit_width(uint32_t value) {
  int bits = 0;
  for (; value > 0; value /= 2)
    bits++;
  return bits;
}

/* fminf and fmaxf are one instruction on the GPU, but do not vectorise in C. Either way, a NaN in
 * the first argument gives the second. */
#ifdef __CUDA_ARCH__
#define cf_minf fminf
#define cf_maxf fmaxf
#else
CF_FORMULA float cf_minf(float a, float b) {
  return a < b ? a : b;
}
CF_FORMULA float cf_maxf(float a, float b) {
  return a > b ? a : b;
}
#endif
CF_FORMULA float cf_clampf(float value, float low, float high) {
  return cf_minf(cf_maxf(value, low), high);
}

CF_FORMULA int32_t cf_float_bits(float value) {
  int32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}
CF_FORMULA float cf_float_from_bits(int32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* An integer that sorts as the float does. */
CF_FORMULA int32_t cf_float_order(float value) {
  const int32_t bits = cf_float_bits(value);
  return bits < 0 ? bits ^ INT32_MAX : bits;
}

CF_FORMULA float cf_float_from_order(int32_t order) {
  return cf_float_from_bits(order < 0 ? order ^ INT32_MAX : order);
}

CF_FORMULA int cf_sample_bytes(CfSampleType type) {
  return 1 << type;
}
CF_FORMULA int cf_row_samples(const CfPlane *plane) {
  return plane->width * plane->channels;
}
CF_FORMULA int cf_row_bytes(const CfPlane *plane) {
  return cf_row_samples(plane) * cf_sample_bytes(plane->type);
}
CF_FORMULA int cf_max_code(const CfPlane *plane) {
  return plane->type == CF_F32 ? 1 : (1 << plane->depth) - 1;
}

/* What one 8-bit code value is in this plane's samples. */
CF_FORMULA float cf_code_unit(const CfPlane *plane) {
  return (float)cf_max_code(plane) / 255.0F;
}

/* A size that is halved `shift` times. */
CF_FORMULA int cf_reduced_size(int size, int shift) {
  return cf_ceil_div(size, 1 << shift);
}

/* A position in the picture continued with its mirror image, in which noise still looks like noise.
 */
CF_FORMULA int cf_mirror(int position, int size) {
  return cf_clamp(cf_min(cf_max(position, -1 - position), 2 * size - 1 - position), 0, size - 1);
}

CF_FORMULA uint8_t *cf_row(const CfPlane *plane, int y) {
  return plane->data + y * plane->stride;
}
CF_FORMULA float *cf_float_row(const CfPlane *plane, int y) {
  return (float *)cf_row(plane, y);
}
CF_FORMULA uint16_t *cf_u16_row(const CfPlane *plane, int y) {
  return (uint16_t *)cf_row(plane, y);
}

/* The plane with its data moved to one channel, whose sample x is then at x * channels. */
CF_FORMULA CfPlane cf_plane_at_channel(CfPlane plane, int channel) {
  plane.data += (ptrdiff_t)channel * cf_sample_bytes(plane.type);
  return plane;
}

/* A rectangle of the plane. Its rows are no longer aligned. */
CF_FORMULA CfPlane cf_plane_part(CfPlane plane, int x, int y, int width, int height) {
  plane.data = cf_row(&plane, y) + (ptrdiff_t)x * plane.channels * cf_sample_bytes(plane.type);
  plane.width = width;
  plane.height = height;
  return plane;
}

/* A row of the picture continued with its edge pixels. */
CF_FORMULA uint8_t *cf_nearest_row(const CfPlane *plane, int y) {
  return cf_row(plane, cf_clamp(y, 0, plane->height - 1));
}

/* Every filter reads a code too large for its depth as the largest, and NaN or infinity as 0. */
CF_FORMULA int cf_code(const CfPlane *plane, int stored) {
  return cf_min(stored >> plane->shift, (1 << plane->depth) - 1);
}
CF_FORMULA float cf_finite(float value) {
  return fabsf(value) <= FLT_MAX ? value : 0.0F;
}

/* Sample `index` of a row of any type. Inner loops use typed accesses instead. */
CF_FORMULA float cf_read(const CfPlane *plane, const uint8_t *row, int index) {
  if (plane->type == CF_U8)
    return (float)row[index];
  if (plane->type == CF_U16)
    return (float)cf_code(plane, ((const uint16_t *)row)[index]);
  return cf_finite(((const float *)row)[index]);
}

/* Of a plane whose data points at its channel. */
CF_FORMULA float cf_read_mirrored(const CfPlane *plane, int x, int y) {
  return cf_read(plane, cf_row(plane, cf_mirror(y, plane->height)),
                 cf_mirror(x, plane->width) * plane->channels);
}

CF_FORMULA int cf_nearest_code(const CfPlane *plane, float value) {
  return (int)(cf_clampf(value, 0.0F, (float)cf_max_code(plane)) + 0.5F);
}

CF_FORMULA void cf_write(const CfPlane *plane, uint8_t *row, int index, float value) {
  if (plane->type == CF_U8)
    row[index] = (uint8_t)cf_nearest_code(plane, value);
  else if (plane->type == CF_U16)
    ((uint16_t *)row)[index] = (uint16_t)(cf_nearest_code(plane, value) << plane->shift);
  else
    ((float *)row)[index] = value;
}

CF_FORMULA int cf_stack_slot(const CfStack *stack, int index) {
  const int slot = stack->first + index;
  return slot < stack->slots ? slot : slot - stack->slots;
}

/* Bytes from slot 0 to the window's frame `index`. */
CF_FORMULA size_t cf_stack_offset(const CfStack *stack, int index) {
  return (size_t)cf_stack_slot(stack, index) * stack->slot_bytes;
}

CF_FORMULA CfPlane cf_stack_plane(const CfStack *stack, int index) {
  CfPlane plane = stack->plane;
  plane.data += cf_stack_offset(stack, index);
  return plane;
}

CF_FORMULA CfStack cf_stack_of_one(const CfPlane *plane) {
  const CfStack stack = {*plane, 0, 1, 0, 1, 0};
  return stack;
}

/* The window from its frame `first` on. */
CF_FORMULA CfStack cf_stack_from(CfStack stack, int first) {
  stack.first = (stack.first + first) % stack.slots;
  stack.count -= first;
  stack.current -= first;
  return stack;
}

CF_FORMULA int cf_window_area(CfRadius radius) {
  return (2 * radius.x + 1) * (2 * radius.y + 1);
}
