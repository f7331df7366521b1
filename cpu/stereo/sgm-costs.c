/* The matcher's costs, on features that are taken apart into bytes, a chunk of them to a vector. */
#include "cpu/stereo/sgm.h"

enum { CENSUS_BYTES = 3, INTENSITY = 3, GRADIENTS = 4, FEATURE_BYTES = 8 };

CF_FORMULA uint8_t distance(uint8_t a, uint8_t b) {
  return (uint8_t)(MAX(a, b) - MIN(a, b));
}

CF_FORMULA uint8_t capped(uint8_t value, uint8_t cap) {
  return MIN(value, cap);
}

/* The bits of each nibble, counted there. */
CF_FORMULA uint8_t count_in_nibbles(uint8_t bits) {
  const uint8_t pairs = (uint8_t)(bits - (bits >> 1 & 0x55));
  return (uint8_t)((pairs & 0x33) + (pairs >> 2 & 0x33));
}

/* `right` is byte 0 of the first disparity's feature, and its next lie `pitch` apart. */
CF_FORMULA void cost_chunk(uint64_t left, uint32_t trusted, const uint8_t *restrict right,
                           int pitch, uint8_t *restrict costs) {
  uint8_t own[FEATURE_BYTES];
  uint8_t masks[CENSUS_BYTES];
  CF_UNROLL
  for (int byte = 0; byte < FEATURE_BYTES; byte++)
    own[byte] = (uint8_t)(left >> 8 * byte);
  CF_UNROLL
  for (int byte = 0; byte < CENSUS_BYTES; byte++)
    masks[byte] = (uint8_t)(trusted >> 8 * byte);
  for (int i = 0; i < CF_CHUNK; i++) {
    uint8_t nibbles = 0;
    uint8_t gradients = 0;
    CF_UNROLL
    for (int byte = 0; byte < CENSUS_BYTES; byte++)
      nibbles += count_in_nibbles((own[byte] ^ right[byte * pitch + i]) & masks[byte]);
    CF_UNROLL
    for (int byte = GRADIENTS; byte < FEATURE_BYTES; byte++)
      gradients += capped(distance(own[byte], right[byte * pitch + i]), CF_MAX_GRADIENT_COST);
    costs[i] = (uint8_t)((nibbles & 15) + (nibbles >> 4) + capped(gradients, CF_MAX_GRADIENT_COST) +
                         capped(distance(own[INTENSITY], right[INTENSITY * pitch + i]) >> 2,
                                CF_MAX_INTENSITY_COST));
  }
}

typedef struct {
  uint32_t *restrict census, *restrict gradients, *restrict trusted;
} Features;

CF_FORMULA void find_features(CfSgmViews views, int view, int y, Features to) {
  CfViewFacts facts = *views.facts; /* a copy, which no store can change */
  views.facts = &facts;
  CF_INDEPENDENT
  for (int x = 0; x < views.pair.width; x++) {
    const CfSgmFeature feature = cf_sgm_feature(&views, view, x, y);
    to.census[x] = feature.census;
    to.gradients[x] = feature.gradients;
    if (view == CF_LEFT)
      to.trusted[x] = feature.trusted;
  }
}

static int byte_pitch(const CfStereoPair *pair) {
  return pair->width + CF_CHUNK;
}

CF_VECTORISED static void cost_rows(const void *data, const CfCpuPart *part) {
  const CfVolumes volumes = *(const CfVolumes *)data;
  const CfStereoPair pair = volumes.views.pair;
  const int pitch = byte_pitch(&pair);
  uint32_t *words = part->scratch;
  const Features row = {words, words + pair.width, words + 2 * pair.width};
  /* The right view is mirrored, so that it runs the way disparities do. */
  uint8_t *restrict right = (uint8_t *)(words + 3 * pair.width) + CF_CHUNK;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    find_features(volumes.views, CF_RIGHT, y, row);
    for (int byte = 0; byte < FEATURE_BYTES; byte++) {
      const uint32_t *from = byte < GRADIENTS ? row.census : row.gradients;
      for (int x = 0; x < pair.width; x++)
        right[byte * pitch + pair.width - 1 - x] = (uint8_t)(from[x] >> 8 * (byte % 4));
    }
    find_features(volumes.views, CF_LEFT, y, row);
    for (int x = 0; x < pair.width; x++) {
      uint8_t *costs = volumes.costs + cf_volume_cell(&volumes, x, y);
      const int first = pair.width - 1 - (x - pair.min_disparity);
      const int begin = cf_clamp(-first, 0, pair.disparities);
      const int end = cf_clamp(pair.width - first, begin, pair.disparities);
      for (int i = begin / CF_CHUNK * CF_CHUNK; i < end && begin < end; i += CF_CHUNK)
        cost_chunk((uint64_t)row.gradients[x] << 32 | row.census[x], row.trusted[x],
                   right + first + i, pitch, costs + i);
      if (begin > 0 || end < volumes.cells) {
        memset(costs, CF_SGM_COST_UNSEEN, begin);
        memset(costs + end, CF_SGM_COST_UNSEEN, pair.disparities - end);
        memset(costs + pair.disparities, CF_COST_PADDING, volumes.cells - pair.disparities);
      }
    }
  }
}

void cf_cpu_sgm_costs(CfDevice *device, const CfVolumes *volumes) {
  const CfStereoPair *pair = &volumes->views.pair;
  cf_cpu_run(device, pair->height,
             3 * sizeof(uint32_t) * pair->width + (size_t)FEATURE_BYTES * byte_pitch(pair) +
                 CF_CHUNK,
             cost_rows, volumes);
}
