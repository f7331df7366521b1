/* The samples of an array: as numbers, and as keys that sort as they do. */
#pragma once

#include "core/plane.h"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

/* In the order of CudaFiltersType. */
typedef enum {
  CF_BOOL,
  CF_INT8,
  CF_UINT8,
  CF_INT16,
  CF_UINT16,
  CF_INT32,
  CF_UINT32,
  CF_INT64,
  CF_UINT64,
  CF_FLOAT16,
  CF_BFLOAT16,
  CF_FLOAT32,
  CF_FLOAT64,
} CfArrayType;

/* Without gaps, in the device's memory. */
typedef struct {
  void *data;
  CfArrayType type;
} CfSamples;

CF_FORMULA int cf_type_bytes(CfArrayType type) {
  if (type >= CF_FLOAT16)
    return type == CF_FLOAT64 ? 8 : type == CF_FLOAT32 ? 4 : 2;
  return type == CF_BOOL ? 1 : 1 << (type - CF_INT8) / 2;
}

/* Whether a float cannot hold it. */
CF_FORMULA bool cf_is_wide(CfArrayType type) {
  return type != CF_FLOAT32 && cf_type_bytes(type) > 2;
}

#ifdef __CUDACC__
typedef __half CfHalf;
#else
__extension__ typedef _Float16 CfHalf;
#endif

/* Of a type that is not wide. */
CF_FORMULA float cf_load_float(CfSamples from, int64_t i) {
  switch (from.type) {
  case CF_INT8:
    return (float)((const int8_t *)from.data)[i];
  case CF_INT16:
    return (float)((const int16_t *)from.data)[i];
  case CF_UINT16:
    return (float)((const uint16_t *)from.data)[i];
  case CF_FLOAT16:
    return (float)((const CfHalf *)from.data)[i];
  case CF_BFLOAT16:
    return cf_float_from_bits((int32_t)((uint32_t)((const uint16_t *)from.data)[i] << 16));
  case CF_FLOAT32:
    return ((const float *)from.data)[i];
  default:
    return (float)((const uint8_t *)from.data)[i];
  }
}

CF_FORMULA double cf_load_double(CfSamples from, int64_t i) {
  switch (from.type) {
  case CF_INT32:
    return ((const int32_t *)from.data)[i];
  case CF_UINT32:
    return ((const uint32_t *)from.data)[i];
  case CF_INT64:
    return (double)((const int64_t *)from.data)[i];
  case CF_UINT64:
    return (double)((const uint64_t *)from.data)[i];
  case CF_FLOAT64:
    return ((const double *)from.data)[i];
  default:
    return cf_load_float(from, i);
  }
}

/* To the nearest, and on a tie to the even one. */
CF_FORMULA uint16_t cf_bfloat_bits(float value) {
  const uint32_t bits = (uint32_t)cf_float_bits(value);
  return value == value ? (uint16_t)((bits + 0x7fffU + (bits >> 16 & 1)) >> 16) : 0x7fc0;
}

/* An integer is cut towards 0, as in SciPy, and stops at the ends of its range. */
CF_FORMULA void cf_store_float(CfSamples to, int64_t i, float value) {
  switch (to.type) {
  case CF_INT8:
    ((int8_t *)to.data)[i] = (int8_t)cf_clampf(value, INT8_MIN, INT8_MAX);
    break;
  case CF_INT16:
    ((int16_t *)to.data)[i] = (int16_t)cf_clampf(value, INT16_MIN, INT16_MAX);
    break;
  case CF_UINT16:
    ((uint16_t *)to.data)[i] = (uint16_t)cf_clampf(value, 0, UINT16_MAX);
    break;
  case CF_FLOAT16:
    ((CfHalf *)to.data)[i] = (CfHalf)value;
    break;
  case CF_BFLOAT16:
    ((uint16_t *)to.data)[i] = cf_bfloat_bits(value);
    break;
  case CF_FLOAT32:
    ((float *)to.data)[i] = value;
    break;
  default:
    ((uint8_t *)to.data)[i] = (uint8_t)cf_clampf(value, 0, to.type == CF_BOOL ? 1 : UINT8_MAX);
  }
}

CF_FORMULA double cf_clampd(double value, double low, double high) {
  return value > low ? (value < high ? value : high) : low;
}

CF_FORMULA void cf_store_double(CfSamples to, int64_t i, double value) {
  const double below_one = 1 - DBL_EPSILON / 2;
  switch (to.type) {
  case CF_INT32:
    ((int32_t *)to.data)[i] = (int32_t)cf_clampd(value, INT32_MIN, INT32_MAX);
    break;
  case CF_UINT32:
    ((uint32_t *)to.data)[i] = (uint32_t)cf_clampd(value, 0, UINT32_MAX);
    break;
  case CF_INT64:
    ((int64_t *)to.data)[i] = (int64_t)cf_clampd(value, -0x1p63, 0x1p63 * below_one);
    break;
  case CF_UINT64:
    ((uint64_t *)to.data)[i] = (uint64_t)cf_clampd(value, 0, 0x1p64 * below_one);
    break;
  case CF_FLOAT64:
    ((double *)to.data)[i] = value;
    break;
  default:
    cf_store_float(to, i, (float)value);
  }
}

CF_FORMULA uint64_t cf_load_bits(const void *data, int bytes, int64_t i) {
  return bytes == 1   ? ((const uint8_t *)data)[i]
         : bytes == 2 ? ((const uint16_t *)data)[i]
         : bytes == 4 ? ((const uint32_t *)data)[i]
                      : ((const uint64_t *)data)[i];
}

CF_FORMULA void cf_store_bits(void *data, int bytes, int64_t i, uint64_t bits) {
  if (bytes == 1)
    ((uint8_t *)data)[i] = (uint8_t)bits;
  else if (bytes == 2)
    ((uint16_t *)data)[i] = (uint16_t)bits;
  else if (bytes == 4)
    ((uint32_t *)data)[i] = (uint32_t)bits;
  else
    ((uint64_t *)data)[i] = bits;
}

CF_FORMULA uint64_t cf_sign_bit(CfArrayType type) {
  return (uint64_t)1 << (8 * cf_type_bytes(type) - 1);
}

/* A key has as many bits as its sample. NaN gets the largest. */
CF_FORMULA uint64_t cf_last_key(CfArrayType type) {
  return cf_sign_bit(type) - 1 + cf_sign_bit(type);
}

CF_FORMULA uint64_t cf_array_key(CfArrayType type, uint64_t bits) {
  const uint64_t sign = cf_sign_bit(type);
  if (type < CF_FLOAT16)
    return type % 2 == CF_INT8 ? bits ^ sign : bits;
  const int fraction_bits = type == CF_FLOAT16    ? 10
                            : type == CF_BFLOAT16 ? 7
                            : type == CF_FLOAT32  ? 23
                                                  : 52;
  const uint64_t infinity = sign - ((uint64_t)1 << fraction_bits);
  return (bits & ~sign) > infinity ? cf_last_key(type)
         : bits & sign             ? bits ^ cf_last_key(type)
                                   : bits | sign;
}

CF_FORMULA uint64_t cf_array_bits(CfArrayType type, uint64_t key) {
  const uint64_t sign = cf_sign_bit(type);
  if (type < CF_FLOAT16)
    return cf_array_key(type, key);
  return key & sign ? key ^ sign : key ^ cf_last_key(type);
}
