/* Between a frame's codes and linear light, a pixel at a time. */
#pragma once

#include "core/frame.h"

#include <string.h>

/* Red, green and blue as floats. Each row of the picture is three rows of `pitch` floats, so that
 * one batch of transforms covers all channels. */
typedef struct {
  float *data;
  int width, height;
  int pitch;
} CfLight;

CF_FORMULA float *cf_light_row(const CfLight *light, int y, int channel) {
  return light->data + (ptrdiff_t)(3 * y + channel) * light->pitch;
}

typedef struct {
  float at[3];
} CfTriple;

CF_FORMULA void cf_store_light(const CfLight *light, int x, int y, CfTriple value) {
  for (int c = 0; c < 3; c++)
    cf_light_row(light, y, c)[x] = value.at[c];
}

enum {
  /* The decoding table is evenly spaced in the signal. The encoding table is indexed by the top
     bits of the light as a float, because transfer functions are steep near black. */
  CF_DECODE_STEPS = 4096,
  CF_ENCODE_OCTAVES = 40,
  CF_ENCODE_OCTAVE_BITS = 6,
  CF_ENCODE_STEPS = CF_ENCODE_OCTAVES << CF_ENCODE_OCTAVE_BITS,
};

/* A table's value, and how much it rises to the next. */
typedef struct __attribute__((aligned(8))) {
  float value, rise;
} CfTableEntry;

typedef struct {
  CfTableEntry decode[CF_DECODE_STEPS + 1];
  CfTableEntry encode[CF_ENCODE_STEPS + 1]; /* of light as a share of the brightest */
} CfTransferTables;

typedef struct {
  CfColorModel model;
  CfComponent components[3];
  int chroma_shift_x, chroma_shift_y;
  float offset[3], span[3], inverse_span[3]; /* codes */
  float kr, kg, kb;
  float red_per_v, blue_per_u, green_per_u, green_per_v;
  float v_per_red, u_per_blue;
  const CfTransferTables *tables; /* on the device; NULL where the signal is light */
  float brightest, inverse_brightest;
  float threshold, knee_width;
  CfPlane alpha; /* at its channel; without data where there is none */
  /* The share of the flare that uses the fixed threshold. The rest adapts; see exposure.h. */
  float plain_share;
  const struct CfExposure *scene;
  CfPlane weights;
} CfLightCodec;

typedef struct {
  CfLight flare;
  const float *peak; /* on the device; if not NULL, the flare has an FFT's rounding noise */
  float gain[3];
  int flare_only; /* GCC does not vectorise a choice by a bool */
} CfFlareMix;

/* Of numbers that are not negative. 0 / 0 is 0. */
CF_FORMULA float cf_quotient(float dividend, float divisor) {
  divisor = cf_maxf(divisor, FLT_MIN);
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(divisor));
  return dividend * divisor;
#else
  return dividend / divisor;
#endif
}

CF_FORMULA float cf_look_up(const CfTableEntry *table, int index, float fraction) {
#ifdef __CUDA_ARCH__
  const CfTableEntry entry = table[index];
  return entry.value + fraction * entry.rise;
#else /* which can only gather plain floats */
  return ((const float *)table)[2 * index] + fraction * ((const float *)table)[2 * index + 1];
#endif
}

/* Clamped as integers: a C compiler makes branches of floats here, and then does not vectorise. */
CF_FORMULA int32_t cf_bits_of_share(float share) {
  return cf_clamp(cf_float_bits(share), 0, cf_float_bits(1.0F));
}

CF_FORMULA float cf_signal_to_light(const CfLightCodec *codec, float signal) {
  const float position = cf_float_from_bits(cf_bits_of_share(signal)) * CF_DECODE_STEPS;
  return cf_look_up(codec->tables->decode, (int)position, position - (float)(int)position);
}

CF_FORMULA float cf_light_to_signal(const CfLightCodec *codec, float light) {
  const int fraction_bits = 23 - CF_ENCODE_OCTAVE_BITS;
  const int32_t bits = cf_max(
      cf_bits_of_share(light * codec->inverse_brightest) - ((127 - CF_ENCODE_OCTAVES) << 23), 0);
  return cf_look_up(codec->tables->encode, bits >> fraction_bits,
                    (float)(bits & ((1 << fraction_bits) - 1)) / (float)(1 << fraction_bits));
}

/* `codes` are R, G, B or Y, U, V; a gray stands in all three. */
CF_FORMULA CfTriple cf_signal_from(const CfLightCodec *codec, CfTriple codes) {
  CfTriple signal;
  for (int c = 0; c < 3; c++)
    signal.at[c] = (codes.at[c] - codec->offset[c]) * codec->inverse_span[c];
  if (codec->model == CF_YUV) {
    const CfTriple yuv = signal;
    signal.at[0] = yuv.at[0] + codec->red_per_v * yuv.at[2];
    signal.at[1] = yuv.at[0] + codec->green_per_u * yuv.at[1] + codec->green_per_v * yuv.at[2];
    signal.at[2] = yuv.at[0] + codec->blue_per_u * yuv.at[1];
  }
  return signal;
}

CF_FORMULA CfTriple cf_decode(const CfLightCodec *codec, CfTriple codes) {
  CfTriple signal = cf_signal_from(codec, codes);
  if (codec->tables)
    for (int c = 0; c < 3; c++)
      signal.at[c] = cf_signal_to_light(codec, signal.at[c]);
  else
    for (int c = 0; c < 3; c++)
      signal.at[c] = cf_clampf(signal.at[c], 0.0F, codec->brightest);
  return signal;
}

CF_FORMULA float cf_opacity(const CfLightCodec *codec, int x, int y) {
  const CfPlane *alpha = &codec->alpha;
  return alpha->data ? cf_quotient(cf_read(alpha, cf_row(alpha, y), x * alpha->channels),
                                   (float)cf_max_code(alpha))
                     : 1.0F;
}

/* How much a pixel's light counts: what passes the threshold, and what lies above the floor. */
typedef struct {
  float plain, adapted, floor;
} CfEmphasis;

CF_FORMULA CfTriple cf_bright_part(const CfLightCodec *codec, CfTriple codes, CfEmphasis emphasis) {
  CfTriple light = cf_decode(codec, codes);
  const float most = cf_maxf(light.at[0], cf_maxf(light.at[1], light.at[2]));
  const float excess = most - codec->threshold;
  const float knee = codec->knee_width;
  const float into_knee = cf_maxf(excess + knee, 0.0F);
  const float kept = excess >= knee ? excess : cf_quotient(into_knee * into_knee, 4.0F * knee);
  const float share = cf_quotient(
      emphasis.plain * kept + emphasis.adapted * cf_maxf(most - emphasis.floor, 0.0F), most);
  for (int c = 0; c < 3; c++)
    light.at[c] *= share;
  return light;
}

/* The light to add to a pixel. Values as small as the FFT's rounding error fade to 0. */
CF_FORMULA CfTriple cf_flare_at(const CfFlareMix *mix, int x, int y) {
  const float of_peak = 1e-6F; /* 8 FLT_EPSILON: an FFT's error grows as the root of its passes */
  const float rounding = mix->peak ? of_peak * *mix->peak : 0.0F;
  CfTriple flare;
  for (int c = 0; c < 3; c++) {
    const float light = cf_light_row(&mix->flare, y, c)[x];
    const float kept = light - rounding * cf_quotient(rounding, light);
    flare.at[c] = mix->gain[c] * (light > rounding ? kept : 0.0F);
  }
  return flare;
}

/* The codes of a pixel with the flare added, not yet rounded or clamped. */
CF_FORMULA CfTriple cf_add_flare(const CfLightCodec *codec, const CfFlareMix *mix, CfTriple codes,
                                 CfTriple flare) {
  for (int c = 0; c < 3; c++)
    codes.at[c] = mix->flare_only ? codec->offset[c] : codes.at[c];
  const CfTriple light = cf_decode(codec, codes);
  CfTriple change;
  if (codec->tables)
    for (int c = 0; c < 3; c++)
      change.at[c] = cf_light_to_signal(codec, light.at[c] + flare.at[c]) -
                     cf_light_to_signal(codec, light.at[c]);
  else
    for (int c = 0; c < 3; c++)
      change.at[c] = cf_minf(flare.at[c], codec->brightest - light.at[c]);
  if (codec->model != CF_RGB) {
    const CfTriple rgb = change;
    change.at[0] = codec->kr * rgb.at[0] + codec->kg * rgb.at[1] + codec->kb * rgb.at[2];
    change.at[1] = (rgb.at[2] - change.at[0]) * codec->u_per_blue;
    change.at[2] = (rgb.at[0] - change.at[0]) * codec->v_per_red;
  }
  for (int c = 0; c < 3; c++)
    codes.at[c] += change.at[c] * codec->span[c];
  return codes;
}
