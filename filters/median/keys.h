/* Floats are selected by keys, which sort as they do. NaN sorts last, above infinity. */
#pragma once

#include "core/plane.h"

#define CF_KEY_SIGN 0x80000000U

CF_FORMULA uint32_t cf_key_of_bits(uint32_t bits) {
  const uint32_t infinity = 0x7f800000U;
  return (bits & ~CF_KEY_SIGN) > infinity ? UINT32_MAX
         : bits & CF_KEY_SIGN             ? ~bits
                                          : bits | CF_KEY_SIGN;
}

CF_FORMULA uint32_t cf_bits_of_key(uint32_t key) {
  return key & CF_KEY_SIGN ? key & ~CF_KEY_SIGN : ~key;
}

/* Of a sample of any type. */
#define CF_KEY_OF(stored) (sizeof(stored) == 4 ? cf_key_of_bits(stored) : (uint32_t)(stored))
