/* Part of lines.c, which includes it once for each type of Number. */
#ifdef Number

CF_FORMULA void NAMED(load)(CfSamples from, int64_t start, int count, Number *restrict to) {
  switch (from.type) { CF_EACH_ARRAY_TYPE(LOAD) }
}

CF_FORMULA void NAMED(store)(const Number *restrict from, int count, CfSamples to, int64_t start) {
  switch (to.type) { CF_EACH_ARRAY_TYPE(STORE) }
}

CF_FORMULA void NAMED(read_tile)(const CfLinePass *pass, Tile tile, Number *line) {
  const CfAxis *axis = &pass->axis;
  for (int row = 0, rows = tile.rows + axis->size - 1, together = 0; row < rows; row += together) {
    const int64_t position = tile.top + row - axis->before, source = cf_along(axis, position);
    together = rows_together(axis, tile, position, rows - row);
    Number *to = line + (ptrdiff_t)row * tile.lanes;
    const int count = together * tile.lanes;
    for (int i = 0; i < count && source == CF_BEYOND; i++)
      to[i] = (Number)pass->constant;
    if (source == CF_BEYOND)
      continue;
    NAMED(load)(pass->from, tile.start + source * axis->stride, count, to);
    for (int i = 0; i < count && pass->reading != CF_READ_ALL; i++)
      to[i] = CF_AS_READ(pass->reading, to[i]);
  }
}

CF_FORMULA void NAMED(weigh)(const CfLinePass *pass, Tile tile, const Number *line,
                             Number *restrict results) {
  for (int first = 0; first < tile.rows * tile.lanes; first += RUN) {
    Number sums[RUN] = {0};
    for (int tap = 0; tap < pass->axis.size; tap++) {
      const Number weight = ((const Number *)pass->weights)[tap];
      const Number *from = line + first + (ptrdiff_t)tap * tile.lanes;
      for (int i = 0; i < RUN; i++)
        sums[i] += weight * from[i];
    }
    memcpy(results + first, sums, sizeof sums);
  }
}

/* `how` is a constant. The line holds windows of `length` rows, which join the results wherever the
 * size has that bit. */
CF_FORMULA void NAMED(combine)(CfCombination how, int size, Tile tile, Number *line,
                               Number *restrict results) {
  const int count = tile.rows * tile.lanes;
  for (int length = 1; length <= size; length *= 2) {
    const Number *next = line + (ptrdiff_t)(size & (length - 1)) * tile.lanes;
    if (size & length && next == line)
      memcpy(results, line, count * sizeof *line);
    else if (size & length)
      for (int i = 0; i < count; i++)
        results[i] = CF_COMBINED(how, results[i], next[i]);
    const int step = length * tile.lanes;
    const int end = 2 * length > size ? 0 : count + (size - 2 * length) * tile.lanes;
    CF_INDEPENDENT /* each reads ahead of what is written */
    for (int i = 0; i < end; i++)
      line[i] = CF_COMBINED(how, line[i], line[i + step]);
  }
}

CF_VECTORISED static void NAMED(filter_tile)(const Job *job, Tile tile, void *scratch) {
  const CfLinePass *pass = &job->pass;
  const CfAxis *axis = &pass->axis;
  Number *line = scratch, *results = line + line_samples(job);
  NAMED(read_tile)(pass, tile, line);
  if (pass->combination == CF_WEIGHTED)
    NAMED(weigh)(pass, tile, line, results);
  else if (pass->combination == CF_MEAN)
    NAMED(combine)(CF_MEAN, axis->size, tile, line, results);
  else if (pass->combination == CF_LEAST)
    NAMED(combine)(CF_LEAST, axis->size, tile, line, results);
  else
    NAMED(combine)(CF_MOST, axis->size, tile, line, results);

  const Number scale = cf_pass_scale(pass);
  const int together = rows_together(axis, tile, tile.top, tile.rows),
            count = together * tile.lanes;
  for (int row = 0; row < tile.rows; row += together) {
    const int64_t start = tile.start + (tile.top + row) * axis->stride;
    Number *own = results + (ptrdiff_t)row * tile.lanes;
    for (int i = 0; i < count; i++)
      own[i] *= scale;
    for (int i = 0; i < count && pass->divisors; i++) {
      const Number divisor = cf_load_double((CfSamples){pass->divisors, pass->to.type}, start + i);
      own[i] /= divisor;
    }
    NAMED(store)(own, count, pass->to, start);
  }
}

#undef Number
#undef NAMED
#endif
