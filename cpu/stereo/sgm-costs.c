/* The matcher's costs, on features that are taken apart into bytes, a chunk of them to a vector. */
#include "cpu/stereo/sgm.h"

enum { INTENSITY = 3, GRADIENTS = 4, FEATURE_BYTES = 8 };

CF_FORMULA uint8_t distance(uint8_t a, uint8_t b) {
  return (uint8_t)(MAX(a, b) - MIN(a, b));
}

CF_FORMULA uint8_t capped(uint8_t value, uint8_t cap) {
  return MIN(value, cap);
}

/* Each pair of bits gets its count, and that of one of the `extra` bits; then each nibble gets that
 * of its two pairs. */
CF_FORMULA uint8_t count_in_nibbles(uint8_t bits, uint8_t extra) {
  const uint8_t pairs = (uint8_t)(bits - (bits >> 1 & 0x55) + (extra & 0x55));
  return (uint8_t)((pairs & 0x33) + (pairs >> 2 & 0x33));
}

CF_FORMULA uint8_t count_bits(const uint8_t bytes[3]) {
  const uint8_t nibbles =
      (uint8_t)(count_in_nibbles(bytes[0], bytes[2]) + count_in_nibbles(bytes[1], bytes[2] >> 1));
  return (uint8_t)((nibbles & 15) + (nibbles >> 4));
}

typedef struct {
  uint32_t *restrict census, *restrict gradients, *restrict trusted, *restrict is_faint;
} Features;

/* `right` is byte 0 of the first disparity's feature, and its next lie `pitch` apart. The left's
 * bytes come straight from memory, from where one instruction spreads them over a vector. */
CF_FORMULA void cost_chunk(Features left, int x, const uint8_t *restrict right, ptrdiff_t pitch,
                           uint8_t *restrict costs) {
  const uint8_t *census = (const uint8_t *)&left.census[x];
  const uint8_t *gradients = (const uint8_t *)&left.gradients[x];
  const uint8_t *trusted = (const uint8_t *)&left.trusted[x];
  const uint8_t is_faint = *(const uint8_t *)&left.is_faint[x];
  CF_INDEPENDENT
  for (int i = 0; i < CF_CHUNK; i++) {
    uint8_t differing[3];
    uint8_t slopes = 0;
    CF_UNROLL
    for (int byte = 0; byte < 3; byte++)
      differing[byte] = (census[byte] ^ right[byte * pitch + i]) & trusted[byte];
    CF_UNROLL
    for (int byte = GRADIENTS; byte < FEATURE_BYTES; byte++)
      slopes += capped(distance(gradients[byte - GRADIENTS], right[byte * pitch + i]),
                       CF_MAX_GRADIENT_COST);
    const uint8_t sum = (uint8_t)(count_bits(differing) + capped(slopes, CF_MAX_GRADIENT_COST) +
                                  (distance(census[INTENSITY], right[INTENSITY * pitch + i]) >> 2));
    costs[i] = is_faint ? cf_sgm_cost(sum, true) : cf_sgm_cost(sum, false);
  }
}

CF_FORMULA void find_features(CfSgmViews views, int view, int y, Features to) {
  CF_INDEPENDENT
  for (int x = 0; x < views.pair.width; x++) {
    const CfSgmFeature feature = cf_sgm_feature(&views, view, x, y);
    to.census[x] = feature.census;
    to.gradients[x] = feature.gradients;
    if (view == CF_LEFT) {
      to.trusted[x] = feature.trusted;
      to.is_faint[x] = feature.is_faint;
    }
  }
}

static int byte_pitch(const CfStereoPair *pair) {
  return pair->width + CF_CHUNK;
}

/* A row's cells that lie outside the right view, or past the last disparity. */
CF_FORMULA void mark_unseen(const CfVolumes *volumes, Features left, uint8_t *costs) {
  const CfStereoPair *pair = &volumes->views.pair;
  for (int x = 0; x < pair->width; x++, costs += volumes->cells) {
    const int end = x - pair->min_disparity + 1;
    const uint8_t unseen = cf_sgm_cost(CF_SGM_COST_UNSEEN, left.is_faint[x]);
    if (end > pair->width)
      memset(costs, unseen, cf_min(end - pair->width, pair->disparities));
    if (end < pair->disparities)
      memset(costs + cf_max(end, 0), unseen, pair->disparities - cf_max(end, 0));
    if (pair->disparities < volumes->cells)
      memset(costs + pair->disparities, CF_COST_PADDING, volumes->cells - pair->disparities);
  }
}

CF_VECTORISED_512 static void cost_rows(const void *data, const CfCpuPart *part) {
  const CfVolumes volumes = *(const CfVolumes *)data;
  const CfStereoPair pair = volumes.views.pair;
  const int pitch = byte_pitch(&pair);
  uint32_t *words = part->scratch;
  const Features row = {words, words + pair.width, words + 2 * pair.width, words + 3 * pair.width};
  /* The right view is mirrored, so that it runs the way disparities do. */
  uint8_t *restrict right = (uint8_t *)(words + 4 * pair.width) + CF_CHUNK;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    find_features(volumes.views, CF_RIGHT, y, row);
    for (int byte = 0; byte < FEATURE_BYTES; byte++) {
      const uint32_t *from = byte < GRADIENTS ? row.census : row.gradients;
      for (int x = 0; x < pair.width; x++)
        right[byte * pitch + pair.width - 1 - x] = (uint8_t)(from[x] >> 8 * (byte % 4));
    }
    find_features(volumes.views, CF_LEFT, y, row);
    uint8_t *costs = volumes.costs + cf_volume_cell(&volumes, 0, y);
    for (int chunk = 0; chunk < volumes.cells; chunk += CF_CHUNK) {
      const int shift = pair.min_disparity + chunk;
      const int end = cf_min(pair.width + shift + CF_CHUNK - 1, pair.width);
      for (int x = cf_max(shift, 0); x < end; x++)
        cost_chunk(row, x, right + (pair.width - 1 + shift - x), pitch,
                   costs + cf_volume_cell(&volumes, x, 0) + chunk);
    }
    mark_unseen(&volumes, row, costs);
  }
}

void cf_cpu_sgm_costs(CfDevice *device, const CfVolumes *volumes) {
  const CfStereoPair *pair = &volumes->views.pair;
  cf_cpu_run(device, pair->height,
             4 * sizeof(uint32_t) * pair->width + (size_t)FEATURE_BYTES * byte_pitch(pair) +
                 CF_CHUNK,
             cost_rows, volumes);
}
