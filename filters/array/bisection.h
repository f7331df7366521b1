/* Part of bricks.h, which includes it once for each width of CfKey. */
#ifdef CfKey

/* The keys between which the results of neighbouring windows lie. Both are in their window. */
typedef struct {
  CfKey least[CF_MOST_LANES], most[CF_MOST_LANES];
  CfKey ranks[CF_MOST_LANES];
} CF_NAMED(CfCandidates);

/* `lanes` is a constant, here and below. */
CF_FORMULA void CF_NAMED(cf_find_candidates)(const CfBricks *job, CfArrayType type, int corner,
                                             int lanes, CF_NAMED(CfCandidates) * found) {
  const bool is_narrowed = cf_is_wide(type) && job->selected;
  const float *codes = is_narrowed ? (const float *)job->codes : NULL;
  const CfKey nan_key = cf_last_key(type);
  float selected[CF_MOST_LANES];
  CfKey numbers[CF_MOST_LANES];
  for (int i = 0; i < lanes; i++) {
    found->least[i] = (CfKey)-1, found->most[i] = 0, numbers[i] = 0;
    selected[i] =
        is_narrowed ? ((const float *)job->selected)[cf_centre_of(job, corner) + i] : 0.0F;
  }
  CF_FOR_WINDOW_ROWS (row, job, corner) {
    for (int x = row; x < row + job->axes[CF_X].size; x++) {
      for (int i = 0; i < lanes; i++) {
        const CfKey key = cf_load_bits(job->keys, cf_type_bytes(type), x + i);
        const bool is_nan = key == nan_key;
        const bool counts =
            !is_narrowed || (codes[x + i] == selected[i]) | (is_nan & !!isnan(selected[i]));
        found->least[i] = (counts & (key < found->least[i])) ? key : found->least[i];
        found->most[i] = (counts & (key > found->most[i])) ? key : found->most[i];
        numbers[i] += !is_nan;
      }
    }
  }
  for (int i = 0; i < lanes; i++)
    found->ranks[i] = job->omits_nan ? numbers[i] / 2 : (CfKey)job->rank;
}

/* Keeps the half of each range that has the result, and draws its new end in to a sample. */
CF_FORMULA void CF_NAMED(cf_bisect)(const CfBricks *job, CfArrayType type, int corner, int lanes,
                                    CF_NAMED(CfCandidates) * found) {
  CfKey middles[CF_MOST_LANES], below[CF_MOST_LANES], above[CF_MOST_LANES];
  CfKey counts[CF_MOST_LANES];
  for (int i = 0; i < lanes; i++) {
    below[i] = found->least[i], above[i] = found->most[i], counts[i] = 0;
    middles[i] = below[i] + (above[i] - below[i]) / 2;
  }
  CF_FOR_WINDOW_ROWS (row, job, corner) {
    for (int x = row; x < row + job->axes[CF_X].size; x++) {
      for (int i = 0; i < lanes; i++) {
        const CfKey key = cf_load_bits(job->keys, cf_type_bytes(type), x + i);
        const bool is_low = key <= middles[i];
        counts[i] += is_low;
        below[i] = (is_low & (key > below[i])) ? key : below[i];
        above[i] = ((key > middles[i]) & (key < above[i])) ? key : above[i];
      }
    }
  }
  for (int i = 0; i < lanes; i++) {
    const bool is_low = counts[i] > found->ranks[i];
    found->least[i] = is_low ? found->least[i] : above[i];
    found->most[i] = is_low ? below[i] : found->most[i];
  }
}

CF_FORMULA bool CF_NAMED(cf_are_settled)(const CF_NAMED(CfCandidates) * found, int count) {
  bool are = true;
  for (int i = 0; i < count; i++)
    are &= found->least[i] >= found->most[i];
  return are;
}

/* Writes `count` results from `place` on. */
CF_FORMULA void CF_NAMED(cf_settle)(const CfBricks *job, CfArrayType type, int corner, int lanes,
                                    int count, int64_t place) {
  CF_NAMED(CfCandidates) found;
  CF_NAMED(cf_find_candidates)(job, type, corner, lanes, &found);
  while (!CF_NAMED(cf_are_settled)(&found, count))
    CF_NAMED(cf_bisect)(job, type, corner, lanes, &found);
  for (int i = 0; i < count; i++)
    cf_store_bits(job->to, cf_type_bytes(type), place + i * job->axes[CF_X].stride,
                  cf_array_bits(type, found.least[i]));
}

#undef CfKey
#undef CF_NAMED
#endif
