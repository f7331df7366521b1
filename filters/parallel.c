#include "filters/parallel.h"

typedef struct {
  CfRangeFunc function;
  const void *job;
  int count, parts;
  int next_part; /* atomic */
  int finished_parts;
  GMutex lock;
  GCond all_finished;
} Loop;

static void loop_clear(void *data) {
  Loop *loop = data;
  g_mutex_clear(&loop->lock);
  g_cond_clear(&loop->all_finished);
}

static void take_parts(Loop *loop) {
  for (int part; (part = g_atomic_int_add(&loop->next_part, 1)) < loop->parts;) {
    const gint64 count = loop->count;
    loop->function(loop->job, (int)(count * part / loop->parts),
                   (int)(count * (part + 1) / loop->parts), part);
    g_mutex_lock(&loop->lock);
    if (++loop->finished_parts == loop->parts)
      g_cond_signal(&loop->all_finished);
    g_mutex_unlock(&loop->lock);
  }
}

static void help(void *loop, void *unused G_GNUC_UNUSED) {
  take_parts(loop);
  g_atomic_rc_box_release_full(loop, loop_clear);
}

static void *new_pool(void *unused G_GNUC_UNUSED) {
  return g_thread_pool_new(help, NULL, (int)g_get_num_processors(), TRUE, NULL);
}

int cf_parallel_parts(int count) {
  return CLAMP(count, 1, (int)g_get_num_processors());
}

/* The caller takes parts too, so it never waits for a helper that is busy with another loop. */
void cf_parallel_for(int count, int parts, CfRangeFunc function, const void *job) {
  static GOnce pool = G_ONCE_INIT;
  Loop *loop = g_atomic_rc_box_new0(Loop);
  *loop = (Loop){.function = function, .job = job, .count = count, .parts = parts};
  g_mutex_init(&loop->lock);
  g_cond_init(&loop->all_finished);

  for (int i = 1; i < parts; i++)
    g_thread_pool_push(g_once(&pool, new_pool, NULL), g_atomic_rc_box_acquire(loop), NULL);
  take_parts(loop);

  g_mutex_lock(&loop->lock);
  while (loop->finished_parts < parts)
    g_cond_wait(&loop->all_finished, &loop->lock);
  g_mutex_unlock(&loop->lock);
  g_atomic_rc_box_release_full(loop, loop_clear);
}
