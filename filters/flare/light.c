#include "filters/flare/light.h"

CfLight cf_light_reserve(CfDevice *device, CfBuffer *buffer, int width, int height) {
  enum { ALIGNMENT = 16 }; /* floats: whole runs and sectors for the GPU's tent */
  CfLight light = {NULL, width, height, cf_round_up(width, ALIGNMENT)};
  const size_t size = 3 * sizeof(float) * light.pitch * height;
  light.data = (float *)cf_buffer_reserve(device, buffer, size, "the flare");
  return light;
}

CfPlane cf_light_plane(const CfLight *light, int channel, int x, int y, int width, int height) {
  CfPlane plane = cf_plane_describe(width, height, 1, CF_F32);
  plane.data = (uint8_t *)(cf_light_row(light, y, channel) + x);
  plane.stride = 3 * (ptrdiff_t)sizeof(float) * light->pitch;
  return plane;
}

void cf_light_clear(CfDevice *device, const CfLight *light) {
  CfPlane all_channels = cf_light_plane(light, 0, 0, 0, light->pitch, 3 * light->height);
  all_channels.stride /= 3;
  device->backend->clear(device, &all_channels);
}

static void set_rises(CfTableEntry *table, int steps) {
  for (int i = 0; i < steps; i++)
    table[i].rise = table[i + 1].value - table[i].value;
}

static void upload_tables(CfDevice *device, const CfColorimetry *color, CfBuffer *buffer) {
  g_autofree CfTransferTables *tables = g_new0(CfTransferTables, 1);
  for (int i = 0; i <= CF_DECODE_STEPS; i++)
    tables->decode[i].value =
        (float)(color->decode(color->transfer, (double)i / CF_DECODE_STEPS) / color->white);
  const double brightest = color->decode(color->transfer, 1.0);
  const int per_octave = 1 << CF_ENCODE_OCTAVE_BITS;
  for (int i = 0; i <= CF_ENCODE_STEPS; i++) {
    const double share =
        ldexp(1.0 + (double)(i % per_octave) / per_octave, i / per_octave - CF_ENCODE_OCTAVES);
    tables->encode[i].value = (float)color->encode(color->transfer, i > 0 ? share * brightest : 0);
  }
  set_rises(tables->decode, CF_DECODE_STEPS);
  set_rises(tables->encode, CF_ENCODE_STEPS);
  if (cf_buffer_reserve(device, buffer, sizeof *tables, "the transfer function"))
    cf_device_copy_bytes(device, buffer->data, tables, sizeof *tables);
}

CfLightCodec cf_light_codec(CfDevice *device, const CfVideo *video, CfBuffer *tables) {
  /* Far above any real light, and low enough that a whole frame's sum stays finite. */
  const float brightest_float = 1e18F;
  const CfFormat *format = video->format;
  const CfColorimetry *color = &video->color;
  const double kg = 1 - color->kr - color->kb;
  CfLightCodec codec = {
      .model = format->model,
      .chroma_shift_x = format->chroma_shift_x,
      .chroma_shift_y = format->chroma_shift_y,
      .kr = (float)color->kr,
      .kg = (float)kg,
      .kb = (float)color->kb,
      .red_per_v = (float)(2 * (1 - color->kr)),
      .blue_per_u = (float)(2 * (1 - color->kb)),
      .green_per_u = (float)(-2 * color->kb * (1 - color->kb) / kg),
      .green_per_v = (float)(-2 * color->kr * (1 - color->kr) / kg),
      .brightest = format->type == CF_F32 ? brightest_float : 1.0F,
  };
  for (int c = 0; c < 3; c++) {
    codec.components[c] = format->components[c];
    codec.offset[c] = cf_video_code_offset(video, c);
    codec.span[c] = cf_video_code_span(video, c);
    codec.inverse_span[c] = 1.0F / codec.span[c];
  }
  if (color->decode) {
    if (!tables->data)
      upload_tables(device, color, tables);
    codec.tables = (const CfTransferTables *)tables->data;
    codec.brightest = (float)(color->decode(color->transfer, 1.0) / color->white);
  }
  codec.inverse_brightest = 1.0F / codec.brightest;
  codec.v_per_red = 1.0F / codec.red_per_v;
  codec.u_per_blue = 1.0F / codec.blue_per_u;
  return codec;
}
