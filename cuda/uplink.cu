#include "cuda/uplink.cuh"

namespace cf {
namespace {

GMutex lock;
GSList *uplinks;

Uplink *find_or_add(unsigned long long context) {
  for (const GSList *link = uplinks; link; link = link->next)
    if (static_cast<Uplink *>(link->data)->context == context)
      return static_cast<Uplink *>(link->data);
  auto *uplink = g_new0(Uplink, 1);
  uplink->context = context;
  uplinks = g_slist_prepend(uplinks, uplink);
  return uplink;
}

} // namespace

Uplink *join_uplink(CfDevice *device) {
  // The runtime has no name for a context, but each has a default stream of its own.
  unsigned long long context = 0;
  succeeded(device, cudaStreamGetId(cudaStreamLegacy, &context), "name its context");
  g_mutex_lock(&lock);
  Uplink *uplink = find_or_add(context);
  uplink->users++;
  if (!uplink->stream && !device->error)
    succeeded(device, cudaStreamCreate(&uplink->stream), "create a stream");
  g_mutex_unlock(&lock);
  return uplink;
}

void leave_uplink(Uplink *uplink) {
  g_mutex_lock(&lock);
  if (--uplink->users == 0) {
    uplinks = g_slist_remove(uplinks, uplink);
    if (uplink->stream)
      cudaStreamDestroy(uplink->stream);
    g_free(uplink);
  }
  g_mutex_unlock(&lock);
}

} // namespace cf
