/* Between a frame's codes and linear light, a pixel at a time. */
#pragma once

#include "filters/frame.h"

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

enum {
  /* The decoding table is even in the signal. The encoding table is even in the bits of the light
   * as a float, because transfer functions are steep near black. */
  CF_DECODE_STEPS = 4096,
  CF_ENCODE_OCTAVES = 40,
  CF_ENCODE_OCTAVE_BITS = 6,
  CF_ENCODE_STEPS = CF_ENCODE_OCTAVES << CF_ENCODE_OCTAVE_BITS,
  CF_MAX_GHOSTS = 8,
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
  const CfTransferTables *tables; /* on the device; NULL where the signal is light */
  float brightest;
  float threshold, knee_width;
} CfLightCodec;

typedef struct {
  CfLight flare;
  const float *peak; /* on the device; if not NULL, the flare has an FFT's rounding noise */
  float gain[3];
  bool flare_only;

  int ghosts;
  float ghost_gain;
  CfLight ghost_image; /* its pixel is at ghost_scale * the frame's + ghost_origin */
  float ghost_scale, ghost_origin;
} CfFlareMix;

/* For a divisor that is far from both ends of the floats' range. */
CF_FORMULA float cf_quotient(float dividend, float divisor) {
#ifdef __CUDA_ARCH__
  return __fdividef(dividend, divisor);
#else
  return dividend / divisor;
#endif
}

CF_FORMULA float cf_look_up(const CfTableEntry *table, int index, float fraction) {
  const CfTableEntry entry = table[index];
  return entry.value + fraction * entry.rise;
}

CF_FORMULA float cf_signal_to_light(const CfLightCodec *codec, float signal) {
  if (!codec->tables)
    return cf_clampf(signal, 0.0F, codec->brightest);
  const float position = cf_clampf(signal, 0.0F, 1.0F) * CF_DECODE_STEPS;
  return cf_look_up(codec->tables->decode, (int)position, position - (float)(int)position);
}

CF_FORMULA float cf_light_to_signal(const CfLightCodec *codec, float light) {
  if (!codec->tables)
    return cf_minf(light, codec->brightest);
  const int fraction_bits = 23 - CF_ENCODE_OCTAVE_BITS;
  const float share = cf_minf(cf_quotient(light, codec->brightest), 1.0F);
  int32_t bits;
  memcpy(&bits, &share, sizeof bits);
  bits = cf_max(bits - ((127 - CF_ENCODE_OCTAVES) << 23), 0);
  return cf_look_up(codec->tables->encode, bits >> fraction_bits,
                    (float)(bits & ((1 << fraction_bits) - 1)) / (float)(1 << fraction_bits));
}

/* `codes` are R, G, B or Y, U, V; a gray stands in all three. */
CF_FORMULA CfTriple cf_decode(const CfLightCodec *codec, CfTriple codes) {
  CfTriple signal;
  for (int c = 0; c < 3; c++)
    signal.at[c] = (codes.at[c] - codec->offset[c]) * codec->inverse_span[c];
  if (codec->model == CF_YUV) {
    const CfTriple yuv = signal;
    signal.at[0] = yuv.at[0] + codec->red_per_v * yuv.at[2];
    signal.at[1] = yuv.at[0] + codec->green_per_u * yuv.at[1] + codec->green_per_v * yuv.at[2];
    signal.at[2] = yuv.at[0] + codec->blue_per_u * yuv.at[1];
  }
  for (int c = 0; c < 3; c++)
    signal.at[c] = cf_signal_to_light(codec, signal.at[c]);
  return signal;
}

CF_FORMULA CfTriple cf_bright_part(const CfLightCodec *codec, CfTriple light) {
  const float most = cf_maxf(light.at[0], cf_maxf(light.at[1], light.at[2]));
  const float excess = most - codec->threshold;
  const float knee = codec->knee_width;
  float share = 0.0F;
  if (excess > -knee)
    share = cf_quotient(
        excess >= knee ? excess : cf_quotient((excess + knee) * (excess + knee), 4.0F * knee),
        most);
  for (int c = 0; c < 3; c++)
    light.at[c] *= share;
  return light;
}

CF_FORMULA float cf_sample_ghost(const CfFlareMix *mix, int channel, float x, float y) {
  const CfLight *image = &mix->ghost_image;
  const float u = cf_clampf(x * mix->ghost_scale + mix->ghost_origin, 0, (float)(image->width - 2));
  const float v =
      cf_clampf(y * mix->ghost_scale + mix->ghost_origin, 0, (float)(image->height - 2));
  const float across = u - (float)(int)u;
  const float *above = cf_light_row(image, (int)v, channel) + (int)u;
  const float *below = cf_light_row(image, (int)v + 1, channel) + (int)u;
  const float upper = above[0] + across * (above[1] - above[0]);
  const float lower = below[0] + across * (below[1] - below[0]);
  return upper + (v - (float)(int)v) * (lower - upper);
}

/* Each ghost is the lights seen through the aperture, mirrored and scaled, each colour by a little
 * more than the last, and tinted as by a lens's coatings. */
CF_FORMULA float cf_ghost_light(const CfFlareMix *mix, int channel, int x, int y) {
  const float magnifications[CF_MAX_GHOSTS] = {1.0F, 0.42F, 1.55F, 0.68F, 0.2F, 2.2F, 1.24F, 0.3F};
  const float centre_x = 0.5F * (float)(mix->flare.width - 1);
  const float centre_y = 0.5F * (float)(mix->flare.height - 1);
  float sum = 0.0F;
  for (int i = 0; i < CF_MAX_GHOSTS; i++) {
    const float shrink = (1.0F + 0.012F * (float)(channel - 1)) / magnifications[i];
    const float dx = (centre_x - (float)x) * shrink;
    const float dy = (centre_y - (float)y) * shrink;
    /* A light fades as it nears the frame's edge, so that its ghost is never cut off. */
    const float inset = cf_minf(centre_x - fabsf(dx), centre_y - fabsf(dy)) + 0.5F;
    if (i >= mix->ghosts || inset <= 0.0F)
      continue;
    const float fade = cf_minf(inset * 12.0F / (float)mix->flare.height, 1.0F);
    const int hue = (channel + i) % 3;
    const float coating = hue == 2 ? 1.4F : hue == 1 ? 1.0F : 0.6F;
    sum += fade * coating / magnifications[i] *
           cf_sample_ghost(mix, channel, centre_x + dx, centre_y + dy);
  }
  return mix->ghost_gain * sum;
}

/* The light to add to a pixel. What lies within an FFT's rounding of nothing fades to nothing. */
CF_FORMULA CfTriple cf_flare_at(const CfFlareMix *mix, int x, int y) {
  const float rounding = mix->peak ? 1e-6F * *mix->peak : 0.0F;
  CfTriple flare;
  for (int c = 0; c < 3; c++) {
    float light = cf_light_row(&mix->flare, y, c)[x];
    if (mix->ghosts > 0)
      light += cf_ghost_light(mix, c, x, y);
    flare.at[c] =
        light > rounding ? mix->gain[c] * (light - rounding * cf_quotient(rounding, light)) : 0.0F;
  }
  return flare;
}

/* The codes of a pixel with the flare added, not yet rounded or clamped. */
CF_FORMULA CfTriple cf_add_flare(const CfLightCodec *codec, const CfFlareMix *mix, CfTriple codes,
                                 int x, int y) {
  for (int c = 0; c < 3 && mix->flare_only; c++)
    codes.at[c] = codec->offset[c];
  const CfTriple light = cf_decode(codec, codes);
  const CfTriple flare = cf_flare_at(mix, x, y);
  CfTriple change;
  for (int c = 0; c < 3; c++)
    change.at[c] = flare.at[c] > 0.0F ? cf_light_to_signal(codec, light.at[c] + flare.at[c]) -
                                            cf_light_to_signal(codec, light.at[c])
                                      : 0.0F;
  if (codec->model != CF_RGB) {
    const CfTriple rgb = change;
    change.at[0] = codec->kr * rgb.at[0] + codec->kg * rgb.at[1] + codec->kb * rgb.at[2];
    change.at[1] = cf_quotient(rgb.at[2] - change.at[0], codec->blue_per_u);
    change.at[2] = cf_quotient(rgb.at[0] - change.at[0], codec->red_per_v);
  }
  for (int c = 0; c < 3; c++)
    codes.at[c] += change.at[c] * codec->span[c];
  return codes;
}

/* A pixel takes the chroma sample that covers it. */
CF_FORMULA CfTriple cf_read_codes(const CfLightCodec *codec, const CfFrame *frame, int x, int y) {
  CfTriple codes;
  for (int c = 0; c < 3; c++) {
    const CfPlane *plane = &frame->planes[codec->components[c].plane];
    const int column = c > 0 ? x >> codec->chroma_shift_x : x;
    codes.at[c] = cf_read(plane, cf_row(plane, c > 0 ? y >> codec->chroma_shift_y : y),
                          column * plane->channels + codec->components[c].channel);
  }
  return codes;
}

CF_FORMULA void cf_write_code(const CfLightCodec *codec, const CfFrame *frame, int component, int x,
                              int y, float code) {
  const CfPlane *plane = &frame->planes[codec->components[component].plane];
  cf_write(plane, cf_row(plane, y), x * plane->channels + codec->components[component].channel,
           code);
}

CF_FORMULA void cf_store_bright_part(const CfLightCodec *codec, CfTriple codes,
                                     const CfLight *bright, int x, int y) {
  const CfTriple part = cf_bright_part(codec, cf_decode(codec, codes));
  for (int c = 0; c < 3; c++)
    cf_light_row(bright, y, c)[x] = part.at[c];
}

/* Adds the flare to the pixels that chroma sample (u, v) covers; it gets the mean of their
 * changes. Without subsampling that is one pixel. */
CF_FORMULA void cf_add_flare_to_block(const CfLightCodec *codec, const CfFlareMix *mix,
                                      const CfFrame *src, const CfFrame *dst, int u, int v) {
  const int left = u << codec->chroma_shift_x;
  const int top = v << codec->chroma_shift_y;
  const int right = cf_min(left + codec->chroma_shift_x, mix->flare.width - 1);
  const int bottom = cf_min(top + codec->chroma_shift_y, mix->flare.height - 1);
  float sums[3] = {0.0F, 0.0F, 0.0F};
  for (int y = top; y <= bottom; y++) {
    for (int x = left; x <= right; x++) {
      const CfTriple codes = cf_add_flare(codec, mix, cf_read_codes(codec, src, x, y), x, y);
      cf_write_code(codec, dst, 0, x, y, codes.at[0]);
      sums[1] += codes.at[1];
      sums[2] += codes.at[2];
    }
  }
  const float share = (right > left ? 0.5F : 1.0F) * (bottom > top ? 0.5F : 1.0F);
  for (int c = 1; c < 3 && codec->model != CF_GRAY; c++)
    cf_write_code(codec, dst, c, u, v, share * sums[c]);
}
