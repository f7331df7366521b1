/* See filters/stereo/remap.h. */
#include "cpu/stereo/operations.h"

CF_FORMULA void remap_row(const CfRemapPiece *piece, CfSampleType type, int y) {
  const int across = cf_remap_nodes_along(piece->dst.width);
  const int channels = piece->dst.channels;
  const CfPosition *nodes = piece->nodes + y / CF_REMAP_CELL * across;
  uint8_t *row = cf_row(&piece->dst, y);
  for (int x = 0; x < piece->dst.width; x++) {
    const CfPosition *cell = nodes + x / CF_REMAP_CELL;
    const CfPosition above = cf_position_between(cell[0], cell[1], x % CF_REMAP_CELL);
    const CfPosition below = cf_position_between(cell[across], cell[across + 1], x % CF_REMAP_CELL);
    uint32_t stored[4];
    cf_remap_pixel(piece, type, channels, cf_position_between(above, below, y % CF_REMAP_CELL),
                   stored);
    for (int c = 0; c < channels; c++)
      if (type == CF_U8)
        row[x * channels + c] = (uint8_t)stored[c];
      else if (type == CF_U16)
        ((uint16_t *)row)[x * channels + c] = (uint16_t)stored[c];
      else
        ((float *)row)[x * channels + c] = cf_float_from_bits((int32_t)stored[c]);
  }
}

CF_VECTORISED static void remap_rows(const void *data, const CfCpuPart *part) {
  const CfRemapPiece piece = *(const CfRemapPiece *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    if (piece.src.type == CF_U8)
      remap_row(&piece, CF_U8, y);
    else if (piece.src.type == CF_U16)
      remap_row(&piece, CF_U16, y);
    else
      remap_row(&piece, CF_F32, y);
}

void cf_cpu_remap(CfDevice *device, const CfRemap *job) {
  for (int i = 0; i < job->count; i++)
    cf_cpu_run(device, job->pieces[i].dst.height, 0, remap_rows, &job->pieces[i]);
}
