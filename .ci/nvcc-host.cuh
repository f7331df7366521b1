// For clang-tidy: nvcc has min() and max() on the host too, and clang has them only on the device.
#pragma once

#define CF_ON_HOST(Type)                                                                           \
  __host__ Type min(Type a, Type b);                                                               \
  __host__ Type max(Type a, Type b);

CF_ON_HOST(int)
CF_ON_HOST(unsigned)
CF_ON_HOST(long)
CF_ON_HOST(unsigned long)
CF_ON_HOST(long long)
CF_ON_HOST(float)
CF_ON_HOST(double)
