#include "core/parallel.h"

/* Lives on its caller's stack, so that a loop allocates nothing. */
typedef struct {
  CfRangeFunc function;
  const void *job;
  int count, parts;
  int started, finished;
  GCond all_finished;
  GList link;
} Loop;

static GMutex lock;
static GCond has_work;
static GQueue loops; /* those with parts that nobody has started */

/* Holds the lock, except while the part runs. */
static void run_next_part(Loop *loop) {
  const int part = loop->started++;
  if (loop->started == loop->parts)
    g_queue_unlink(&loops, &loop->link);
  g_mutex_unlock(&lock);
  const gint64 count = loop->count;
  loop->function(loop->job, (int)(count * part / loop->parts),
                 (int)(count * (part + 1) / loop->parts), part);
  g_mutex_lock(&lock);
  if (++loop->finished == loop->parts)
    g_cond_signal(&loop->all_finished);
}

static void *help(void *unused G_GNUC_UNUSED) {
  g_mutex_lock(&lock);
  for (;;) {
    while (g_queue_is_empty(&loops))
      g_cond_wait(&has_work, &lock);
    run_next_part(g_queue_peek_head(&loops));
  }
  return NULL;
}

static void *start_helpers(void *unused G_GNUC_UNUSED) {
  for (int i = 1; i < cf_parallel_parts(G_MAXINT); i++)
    g_thread_unref(g_thread_new("cudafilters", help, NULL));
  return NULL;
}

int cf_parallel_parts(int count) {
  static gsize cores;
  if (g_once_init_enter(&cores))
    g_once_init_leave(&cores, g_get_num_processors());
  return CLAMP(count, 1, (int)cores);
}

/* The caller takes parts too, so it never waits for a helper that is busy with another loop. */
void cf_parallel_for(int count, int parts, CfRangeFunc function, const void *job) {
  static GOnce helpers = G_ONCE_INIT;
  g_once(&helpers, start_helpers, NULL);
  Loop loop = {function, job, count, parts, .link.data = &loop};
  g_cond_init(&loop.all_finished);

  g_mutex_lock(&lock);
  g_queue_push_tail_link(&loops, &loop.link);
  for (int i = 1; i < parts; i++)
    g_cond_signal(&has_work);
  while (loop.started < parts)
    run_next_part(&loop);
  while (loop.finished < parts)
    g_cond_wait(&loop.all_finished, &lock);
  g_mutex_unlock(&lock);
  g_cond_clear(&loop.all_finished);
}
