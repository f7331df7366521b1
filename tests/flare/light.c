#include "tests/flare/light.h"

typedef struct {
  GstVideoTransferFunction transfer;
  double white, kr, kb;
  int offsets[4], scales[4];
  bool is_yuv;
} Coding;

typedef struct {
  double at[3];
} Rgb;

static Coding coding_of(const Picture *picture) {
  const GstVideoColorimetry *given = &picture->info.colorimetry;
  Coding coding = {given->transfer ? given->transfer : GST_VIDEO_TRANSFER_SRGB, 1, 0.2126, 0.0722,
                   .is_yuv = GST_VIDEO_INFO_IS_YUV(&picture->info)};
  if (coding.transfer == GST_VIDEO_TRANSFER_SMPTE2084)
    coding.white = 0.0203;
  if (coding.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67)
    coding.white = gst_video_transfer_function_decode(coding.transfer, 0.75);
  if (coding.is_yuv)
    gst_video_color_matrix_get_Kr_Kb(given->matrix, &coding.kr, &coding.kb);
  gst_video_color_range_offsets(given->range, picture->info.finfo, coding.offsets, coding.scales);
  return coding;
}

static Rgb light_at(const Picture *in, const Coding *coding, int x, int y) {
  Rgb signal;
  for (int i = 0; i < 3; i++) {
    const int c = in->components == 1 ? 0 : i;
    const int code =
        *picture_at(in, c, x >> in->info.finfo->w_sub[c], y >> in->info.finfo->h_sub[c]);
    signal.at[i] = (double)(code - coding->offsets[c]) / coding->scales[c];
  }
  if (coding->is_yuv) {
    const double luma = signal.at[0];
    const double red = luma + 2 * (1 - coding->kr) * signal.at[2];
    const double blue = luma + 2 * (1 - coding->kb) * signal.at[1];
    signal = (Rgb){
        {red, (luma - coding->kr * red - coding->kb * blue) / (1 - coding->kr - coding->kb), blue}};
  }
  for (int c = 0; c < 3; c++)
    signal.at[c] = gst_video_transfer_function_decode(coding->transfer, CLAMP(signal.at[c], 0, 1)) /
                   coding->white;
  return signal;
}

static Rgb bright_part(Rgb light, const Flare *flare) {
  const double m = fmax(light.at[0], fmax(light.at[1], light.at[2]));
  const double t = flare->threshold;
  const double k = t * flare->knee;
  const double q = m <= t - k ? 0 : m < t + k ? pow(m - t + k, 2) / (4 * k) : m - t;
  for (int c = 0; c < 3; c++)
    light.at[c] *= m > 0 ? q / m : 0;
  return light;
}

static double spread_light(const Rgb *bright, int width, int height, const Flare *flare, int c,
                           int x, int y) {
  double sum = 0;
  double total = 0;
  for (int v = 0; v < height; v++) {
    for (int u = 0; u < width; u++) {
      const double weight =
          flare->kernel ? flare->kernel(flare->data, c, x - u, y - v)
                        : (1 - (double)abs(x - u) / width) * (1 - (double)abs(y - v) / height);
      sum += weight * bright[v * width + u].at[c];
      total += weight;
    }
  }
  return flare->intensity * sum / (flare->kernel ? 1 : total);
}

static double encode(const Coding *coding, double light) {
  return gst_video_transfer_function_encode(coding->transfer, fmin(light * coding->white, 1));
}

static Rgb to_luma_and_chroma(const Coding *coding, Rgb rgb) {
  const double luma =
      coding->kr * rgb.at[0] + (1 - coding->kr - coding->kb) * rgb.at[1] + coding->kb * rgb.at[2];
  return (Rgb){{luma, (rgb.at[2] - luma) / (2 * (1 - coding->kb)),
                (rgb.at[0] - luma) / (2 * (1 - coding->kr))}};
}

/* Over the pixels that a sample covers. */
static double mean_change(const Picture *in, const Rgb *changes, int c, int x, int y) {
  const int across = 1 << in->info.finfo->w_sub[c];
  const int down = 1 << in->info.finfo->h_sub[c];
  double sum = 0;
  int count = 0;
  for (int v = y * down; v < MIN((y + 1) * down, in->height[0]); v++)
    for (int u = x * across; u < MIN((x + 1) * across, in->width[0]); u++, count++)
      sum += changes[v * in->width[0] + u].at[c];
  return sum / count;
}

Picture *flare_by_definition(const Picture *in, const Flare *flare) {
  const Coding coding = coding_of(in);
  const int width = in->width[0];
  g_autofree Rgb *bright = g_new0(Rgb, (size_t)width * in->height[0]);
  g_autofree Rgb *changes = g_new0(Rgb, (size_t)width * in->height[0]);
  FOR_EACH_PIXEL (in, 0, x, y) {
    bright[y * width + x] = bright_part(light_at(in, &coding, x, y), flare);
    for (int c = 0; c < 3 && in->components == 4; c++)
      bright[y * width + x].at[c] *= (double)*picture_at(in, 3, x, y) / in->max_code;
  }
  FOR_EACH_PIXEL (in, 0, x, y) {
    const Rgb base = flare->flare_only ? (Rgb){{0}} : light_at(in, &coding, x, y);
    Rgb *change = &changes[y * width + x];
    for (int c = 0; c < 3; c++)
      change->at[c] =
          encode(&coding, base.at[c] + spread_light(bright, width, in->height[0], flare, c, x, y)) -
          encode(&coding, base.at[c]);
    if (!GST_VIDEO_INFO_IS_RGB(&in->info))
      *change = to_luma_and_chroma(&coding, *change);
  }

  Picture *out = picture_like(in);
  FOR_EACH_SAMPLE (in, c, x, y) {
    long code = flare->flare_only && c < 3 ? coding.offsets[c] : *picture_at(in, c, x, y);
    code += c < 3 ? lround(mean_change(in, changes, c, x, y) * coding.scales[c]) : 0;
    *picture_at(out, c, x, y) = (int)CLAMP(code, 0, in->max_code);
  }
  return out;
}

Picture *dark_picture(int width, int height) {
  Picture *picture = picture_new("RGBA64_LE", width, height);
  picture_set_colorimetry(picture, LINEAR_RGB);
  FOR_EACH_PIXEL (picture, 3, x, y)
    *picture_at(picture, 3, x, y) = picture->max_code;
  return picture;
}
