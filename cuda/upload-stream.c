#include "cuda/upload-stream.h"

typedef struct {
  cudaStream_t stream;
  unsigned long long context;
  int references;
} Shared;

static GMutex lock;
static GSList *all;

cudaError_t cf_upload_stream_ref(cudaStream_t *stream) {
  /* The runtime has no name for a context, but each has a default stream of its own. */
  Shared wanted = {0};
  cudaError_t status = cudaStreamGetId(cudaStreamLegacy, &wanted.context);
  if (status != cudaSuccess)
    return status;
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
  GSList *link = all;
  while (link && ((Shared *)link->data)->context != wanted.context)
    link = link->next;
  if (!link) {
    status = cudaStreamCreate(&wanted.stream);
    if (status != cudaSuccess)
      return status;
    link = all = g_slist_prepend(all, g_memdup2(&wanted, sizeof wanted));
  }
  Shared *shared = link->data;
  shared->references++;
  *stream = shared->stream;
  return cudaSuccess;
}

void cf_upload_stream_unref(cudaStream_t stream) {
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
  GSList *link = all;
  while (((Shared *)link->data)->stream != stream)
    link = link->next;
  if (--((Shared *)link->data)->references > 0)
    return;
  cudaStreamDestroy(stream);
  g_free(link->data);
  all = g_slist_delete_link(all, link);
}
