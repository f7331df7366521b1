/* Selection among floats.
 *
 * The samples that a tile of windows covers are sorted, and each is replaced by its place in that
 * order. A window is then a set of bits, in which the answer moves a short way from one window to
 * the next (Weiss 2025). In time alone, windows share nothing, and each answer is found bit by bit.
 */
#include "cpu/median/selection.h"

enum { WORD = 64, LEAST_SIDE = 8, MOST_SIDE = 64 };

typedef struct {
  uint32_t key, index;
} Entry;

/* Samples are counted column after column, so that a column of a window is a run of them. */
typedef struct {
  int x, y, channel;
  int width, height; /* in windows */
  int column_samples;
  Entry *sorted;
  uint32_t *places;
  uint64_t *held;
  int pivot, below; /* a word of those bits, and the count of set ones before it */
} Tile;

static int side_of(const CfSelection *job) {
  return cf_clamp(2 * job->radius.y + 2, LEAST_SIDE, MOST_SIDE);
}

static size_t most_covered(const CfSelection *job) {
  return (size_t)(side_of(job) + 2 * job->radius.x) * (side_of(job) + 2 * job->radius.y) *
         job->src.count;
}

/* By their bytes, from the lowest up. */
static void sort_entries(Entry *entries, Entry *spare, int count) {
  for (int shift = 0; shift < 32; shift += 8) {
    int starts[UINT8_MAX + 2] = {0};
    for (int i = 0; i < count; i++)
      starts[(entries[i].key >> shift & UINT8_MAX) + 1]++;
    for (int i = 1; i <= UINT8_MAX; i++)
      starts[i] += starts[i - 1];
    for (int i = 0; i < count; i++)
      spare[starts[entries[i].key >> shift & UINT8_MAX]++] = entries[i];
    Entry *const done = spare;
    spare = entries;
    entries = done;
  }
}

static void sort_tile(const CfSelection *job, const Tile *tile) {
  const CfPlane *plane = &job->src.plane;
  int count = 0;
  for (int x = tile->x - job->radius.x; x < tile->x + tile->width + job->radius.x; x++) {
    const int index = cf_clamp(x, 0, plane->width - 1) * plane->channels + tile->channel;
    for (int y = tile->y - job->radius.y; y < tile->y + tile->height + job->radius.y; y++) {
      for (int frame = 0; frame < job->src.count; frame++, count++) {
        const uint8_t *row = cf_nearest_row(plane, y) + cf_stack_offset(&job->src, frame);
        tile->sorted[count] = (Entry){cf_key_of_bits(((const uint32_t *)row)[index]), count};
      }
    }
  }
  sort_entries(tile->sorted, (Entry *)tile->places, count);
  for (int i = 0; i < count; i++)
    tile->places[tile->sorted[i].index] = i;
  memset(tile->held, 0, cf_ceil_div(count, WORD) * sizeof *tile->held);
}

/* Puts a column of the windows in row y into the set, or takes it out again. */
CF_FORMULA void toggle(const CfSelection *job, Tile *tile, int x, int y, int change) {
  const uint32_t *places =
      tile->places + (ptrdiff_t)x * tile->column_samples + (ptrdiff_t)y * job->src.count;
  int below = 0;
  for (int i = 0; i < (2 * job->radius.y + 1) * job->src.count; i++) {
    tile->held[places[i] / WORD] ^= UINT64_C(1) << places[i] % WORD;
    below += (int)(places[i] / WORD) < tile->pivot;
  }
  tile->below += change * below;
}

CF_FORMULA uint32_t key_at_rank(Tile *tile, int rank) {
  while (tile->below > rank)
    tile->below -= __builtin_popcountll(tile->held[--tile->pivot]);
  while (tile->below + __builtin_popcountll(tile->held[tile->pivot]) <= rank)
    tile->below += __builtin_popcountll(tile->held[tile->pivot++]);
  uint64_t word = tile->held[tile->pivot];
  for (int i = tile->below; i < rank; i++)
    word &= word - 1;
  return tile->sorted[tile->pivot * WORD + __builtin_ctzll(word)].key;
}

CF_FORMULA void select_row(const CfSelection *job, Tile *tile, int y) {
  const int reach = 2 * job->radius.x;
  uint32_t *out = (uint32_t *)cf_row(&job->dst, tile->y + y) + tile->channel;
  for (int x = -reach; x < tile->width + reach; x++) {
    if (x < tile->width)
      toggle(job, tile, x + reach, y, 1);
    if (x >= 0 && x < tile->width)
      out[(ptrdiff_t)(tile->x + x) * job->dst.channels] =
          cf_bits_of_key(key_at_rank(tile, job->rank));
    if (x >= 0)
      toggle(job, tile, x, y, -1);
  }
}

CF_VECTORISED static void select_in_tiles(const void *data, const CfCpuPart *part) {
  const CfSelection *job = data;
  const CfPlane *dst = &job->dst;
  const int side = side_of(job);
  const int across = cf_ceil_div(dst->width, side);
  Entry *entries = part->scratch;
  for (int i = part->begin; cf_cpu_has(part, i); i++) {
    Tile tile = {i / dst->channels % across * side,
                 i / dst->channels / across * side,
                 i % dst->channels,
                 .sorted = entries,
                 .places = (uint32_t *)(entries + most_covered(job)),
                 .held = (uint64_t *)(entries + 2 * most_covered(job))};
    tile.width = cf_min(side, dst->width - tile.x);
    tile.height = cf_min(side, dst->height - tile.y);
    tile.column_samples = (tile.height + 2 * job->radius.y) * job->src.count;
    sort_tile(job, &tile);
    for (int y = 0; y < tile.height && cf_cpu_has(part, i); y++)
      select_row(job, &tile, y);
  }
}

CF_VECTORISED static void select_in_time(const void *data, const CfCpuPart *part) {
  enum { RUN = 32 };
  const CfSelection job = *(const CfSelection *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    for (int first = 0; first < cf_row_samples(&job.dst); first += RUN) {
      const int count = cf_min(RUN, cf_row_samples(&job.dst) - first);
      uint32_t keys[CF_MAX_FRAMES][RUN];
      for (int frame = 0; frame < job.src.count; frame++) {
        const uint32_t *row =
            (const uint32_t *)(cf_row(&job.src.plane, y) + cf_stack_offset(&job.src, frame));
        for (int i = 0; i < RUN; i++)
          keys[frame][i] = cf_key_of_bits(row[first + cf_min(i, count - 1)]);
      }
      uint32_t found[RUN] = {0};
      for (uint32_t bit = CF_KEY_SIGN; bit > 0; bit /= 2) {
        int below[RUN] = {0};
        for (int frame = 0; frame < job.src.count; frame++)
          for (int i = 0; i < RUN; i++)
            below[i] += keys[frame][i] < (found[i] | bit);
        for (int i = 0; i < RUN; i++)
          found[i] |= below[i] <= job.rank ? bit : 0;
      }
      for (int i = 0; i < count; i++)
        ((uint32_t *)cf_row(&job.dst, y))[first + i] = cf_bits_of_key(found[i]);
    }
  }
}

void cf_cpu_select_floats(CfDevice *device, const CfSelection *job) {
  const CfPlane *dst = &job->dst;
  cf_device_chose(device, job->radius.x == 0 ? "bitwise search" : "sorted tiles");
  if (job->radius.x == 0) {
    cf_cpu_run(device, dst->height, 0, select_in_time, job);
    return;
  }
  const int tiles = cf_ceil_div(dst->width, side_of(job)) * cf_ceil_div(dst->height, side_of(job));
  cf_cpu_run(device, tiles * dst->channels,
             2 * sizeof(Entry) * most_covered(job) + most_covered(job) / 8 + sizeof(uint64_t),
             select_in_tiles, job);
}
