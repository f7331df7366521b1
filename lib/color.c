/* How the codes of a caller's frames stand for light. */
#include "lib/handle.h"

/* SMPTE ST 2084. */
static const double PQ_M1 = 2610 / 16384.0, PQ_M2 = 2523 / 32.0;
static const double PQ_C1 = 107 / 128.0, PQ_C2 = 2413 / 128.0, PQ_C3 = 2392 / 128.0;

/* ITU-R BT.2100. */
static const double HLG_A = 0.17883277, HLG_B = 0.28466892, HLG_C = 0.55991073;

static double decode(int transfer, double signal) {
  const double root = pow(signal, 1 / PQ_M2);
  switch (transfer) {
  case CUDAFILTERS_TRANSFER_BT709:
    return signal < 0.081 ? signal / 4.5 : pow((signal + 0.099) / 1.099, 1 / 0.45);
  case CUDAFILTERS_TRANSFER_PQ:
    return pow(MAX(root - PQ_C1, 0) / (PQ_C2 - PQ_C3 * root), 1 / PQ_M1);
  case CUDAFILTERS_TRANSFER_HLG:
    return signal > 0.5 ? (exp((signal - HLG_C) / HLG_A) + HLG_B) / 12 : signal * signal / 3;
  default:
    return cf_srgb_light(signal);
  }
}

static double encode(int transfer, double light) {
  const double power = pow(light, PQ_M1);
  switch (transfer) {
  case CUDAFILTERS_TRANSFER_BT709:
    return light < 0.018 ? 4.5 * light : 1.099 * pow(light, 0.45) - 0.099;
  case CUDAFILTERS_TRANSFER_PQ:
    return pow((PQ_C1 + PQ_C2 * power) / (1 + PQ_C3 * power), PQ_M2);
  case CUDAFILTERS_TRANSFER_HLG:
    return light > 1 / 12.0 ? HLG_A * log(12 * light - HLG_B) + HLG_C : sqrt(3 * light);
  default:
    return light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055;
  }
}

CfColorimetry cf_frames_color(const CfFrames *frames) {
  static const double weights[][2] = {[CUDAFILTERS_MATRIX_BT709] = {0.2126, 0.0722},
                                      [CUDAFILTERS_MATRIX_BT601] = {0.299, 0.114},
                                      [CUDAFILTERS_MATRIX_BT2020] = {0.2627, 0.0593}};
  const CudaFiltersFrames *given = &frames->given;
  const CfFormat *format = frames->format;
  const bool is_yuv = format->model == CF_YUV;
  CfColorimetry color = {.limited_range = given->range
                                              ? given->range == CUDAFILTERS_RANGE_LIMITED &&
                                                    format->type != CF_F32
                                              : is_yuv,
                         .kr = weights[given->matrix][0],
                         .kb = weights[given->matrix][1],
                         .transfer = given->transfer          ? (int)given->transfer
                                     : format->type == CF_F32 ? CUDAFILTERS_TRANSFER_LINEAR
                                     : is_yuv                 ? CUDAFILTERS_TRANSFER_BT709
                                                              : CUDAFILTERS_TRANSFER_SRGB,
                         .white = 1};
  if (color.transfer == CUDAFILTERS_TRANSFER_PQ)
    color.white = CF_PQ_WHITE;
  if (color.transfer == CUDAFILTERS_TRANSFER_HLG)
    color.white = decode(color.transfer, CF_HLG_WHITE_SIGNAL);
  if (color.transfer != CUDAFILTERS_TRANSFER_LINEAR) {
    color.decode = decode;
    color.encode = encode;
  }
  return color;
}
