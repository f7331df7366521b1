#include "core/parallel.h"

#include <pthread.h>

/* Lives on its caller's stack, so that a loop allocates nothing. */
typedef struct {
  CfRangeFunc function;
  const void *job;
  int count, parts;
  int started, finished;
  GCond all_finished;
  GList link;
} Loop;

static int cores, helpers;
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

/* Holds the lock. Without helpers, as under a memory limit, callers do all the parts themselves. */
static void start_helpers(void) {
  for (pthread_t thread; helpers < cores - 1 && pthread_create(&thread, NULL, help, NULL) == 0;
       helpers++)
    pthread_detach(thread);
}

static void before_fork(void) {
  g_mutex_lock(&lock);
}

static void after_fork_in_parent(void) {
  g_mutex_unlock(&lock);
}

/* Only the forking thread lives on, so the helpers and the other threads' loops are gone. */
static void after_fork_in_child(void) {
  helpers = 0;
  g_queue_init(&loops);
  g_cond_init(&has_work);
  g_mutex_unlock(&lock);
}

__attribute__((constructor)) static void set_up(void) {
  cores = (int)g_get_num_processors();
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

int cf_parallel_parts(int count) {
  return CLAMP(count, 1, cores);
}

/* The caller takes parts too, so it never waits for a helper that is busy with another loop. */
void cf_parallel_for(int count, int parts, CfRangeFunc function, const void *job) {
  Loop loop = {function, job, count, parts, .link.data = &loop};
  g_cond_init(&loop.all_finished);

  g_mutex_lock(&lock);
  start_helpers();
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
