/* What an element owes to those around it: their allocators, their links, and stopping when told.
 */
#include "plugin/element.h"
#include "tests/support/faults.h"
#include "tests/support/pipeline.h"

#include <glib/gstdio.h>
#include <gst/allocators/allocators.h>
#include <sys/mman.h>

static void nothing_behind_an_element_is_not_linked(void) {
  for (const char *const *element = typical_elements(); *element; element++) {
    g_autofree char *subject = linkable(*element, "subject");
    g_autoptr(Pipeline) pipeline =
        pipeline_new("videotestsrc num-buffers=3 ! video/x-raw, format=GRAY8 ! %s", subject);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) error =
        gst_bus_poll(GST_ELEMENT_BUS(pipeline), GST_MESSAGE_ERROR, 60 * GST_SECOND);
    g_autofree char *detail = NULL;
    expect(error, "%s: no error", *element);
    gst_message_parse_error(error, NULL, &detail);
    expect(detail && strstr(detail, "not-linked"), "%s: %s", *element, detail);
  }
}

static void settings_may_change_while_unlinked(void) {
  g_autoptr(Picture) in = picture_scene("GRAY8", 64, 20, 0);
  g_autoptr(Picture) expected = filter_once("cudastereocost disparities=40", in);
  g_autoptr(Harness) harness = harness_new("cudastereocost disparities=2");
  picture_free(harness_filter(harness, in));
  g_autoptr(GstPad) source = gst_pad_get_peer(harness->gst->sinkpad);
  gst_pad_unlink(source, harness->gst->sinkpad);
  element_set(harness->element, "disparities=40");
  expect(harness_try_push(harness, in) == GST_FLOW_NOT_LINKED, "another flow");
  gst_pad_link(source, harness->gst->sinkpad);
  g_autoptr(Picture) actual = harness_filter(harness, in);
  expect_close(actual, expected, 0, "after relinking");
}

static void a_refused_setting_can_be_taken_back(void) {
  static const char *const cases[][3] = {
      {"cudastereocost disparities=4", "layout=top-bottom", "layout=auto"},
      {"cudastereo disparities=4", "layout=top-bottom", "layout=side-by-side"},
      {"cudastereo disparities=4", "paths=6", "paths=4"},
      {"cudaflare", "psf-location=/nowhere.png", "psf-location="},
  };
  g_autoptr(Picture) in = picture_scene("GRAY8", 40, 21, 0);
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Harness) harness = harness_new(cases[i][0]);
    g_autoptr(Picture) before = harness_filter(harness, in);
    element_set(harness->element, cases[i][1]);
    expect(harness_try_push(harness, in) != GST_FLOW_OK && harness_waiting(harness) == 0, "%s",
           cases[i][1]);
    element_set(harness->element, cases[i][2]);
    g_autoptr(Picture) after = harness_filter(harness, in);
    expect_close(after, before, 0, cases[i][2]);
  }
}

static void refused_caps_can_be_taken_back(void) {
  g_autoptr(Picture) even = picture_scene("GRAY8", 40, 20, 0);
  g_autoptr(Picture) odd = picture_scene("GRAY8", 41, 20, 0);
  g_autoptr(Harness) harness = harness_new("cudastereo disparities=4");
  g_autoptr(Picture) before = harness_filter(harness, even);
  expect(harness_try_push(harness, odd) != GST_FLOW_OK, "an odd width was split");
  g_autoptr(Picture) after = harness_filter(harness, even);
  expect_close(after, before, 0, "the first caps again");
}

static void send_caps(GstPad *pad) {
  g_autoptr(GstCaps) caps = gst_caps_from_string("video/x-raw, format=GRAY8, width=8, height=8");
  gst_pad_send_event(pad, gst_event_new_stream_start("early"));
  expect(gst_pad_send_event(pad, gst_event_new_caps(caps)), "the caps were refused");
}

static GstPadActivateModeFunction activate_pad;

/* This is the first moment at which the pad takes events. */
static gboolean activate_with_caps(GstPad *pad, GstObject *parent, GstPadMode mode,
                                   gboolean active) {
  if (active)
    send_caps(pad);
  return activate_pad(pad, parent, mode, active);
}

static void caps_may_come_while_it_starts(void) {
  g_autoptr(GstElement) element = gst_object_ref_sink(element_new("cudamedian3d"));
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "sink");
  activate_pad = GST_PAD_ACTIVATEMODEFUNC(pad);
  gst_pad_set_activatemode_function(pad, activate_with_caps);
  gst_element_set_state(element, GST_STATE_PAUSED);
  expect(gst_pad_has_current_caps(pad), "the caps were lost");
  gst_element_set_state(element, GST_STATE_NULL);
}

/* Asking between frames is what a renegotiation does. */
static GstPadProbeReturn count_foreign(GstPad *pad, GstPadProbeInfo *info, void *count) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, FALSE);
  g_autoptr(GstAllocator) offered = NULL;
  gst_pad_query(pad, query);
  gst_query_parse_nth_allocation_param(query, 0, &offered, NULL);
  *(int *)count += gst_buffer_peek_memory(info->data, 0)->allocator == offered;
  return GST_PAD_PROBE_OK;
}

/* It came with GStreamer 1.24. In conda-forge's build, its allocator gives nobody anything. */
static bool has_working_unixfdsink(void) {
  g_autoptr(GstElement) sink = gst_element_factory_make("unixfdsink", NULL);
  g_autoptr(GstAllocator) allocator = sink ? gst_allocator_find("shm") : NULL;
  g_autoptr(GstMemory) memory = allocator ? gst_allocator_alloc(allocator, 1, NULL) : NULL;
  return memory != NULL;
}

static void sinks_get_frames_in_their_own_memory(void) {
  static const char *const sinks[] = {"shmsink wait-for-connection=false", "unixfdsink"};
  static const char *const elements[] = {"cudablur", "cudablur radius=0",
                                         "cudamedian3d lookahead=1"};
  const bool unixfd = has_working_unixfdsink();
  for (size_t i = 0; i < (unixfd ? 2 : 1) * G_N_ELEMENTS(elements); i++) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *socket = g_build_filename(folder, "socket", NULL);
    Pipeline *pipeline = pipeline_new(
        "videotestsrc num-buffers=4 ! video/x-raw, format=NV12 ! %s ! %s name=sink sync=false",
        elements[i % 3], sinks[i / 3]);
    GstElement *sink = pipeline_child(pipeline, "sink");
    int count = 0;
    g_object_set(sink, "socket-path", socket, NULL);
    gst_pad_add_probe(sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, count_foreign, &count, NULL);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) end = gst_bus_poll(GST_ELEMENT_BUS(pipeline),
                                             GST_MESSAGE_EOS | GST_MESSAGE_ERROR, 60 * GST_SECOND);
    pipeline_free(pipeline);
    g_remove(socket);
    g_rmdir(folder);
    expect(end && GST_MESSAGE_TYPE(end) == GST_MESSAGE_EOS && count == 4, "%s ! %s: %d frames",
           elements[i % 3], sinks[i / 3], count);
  }
}

static GstPadProbeReturn ask_for_much(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info,
                                      void *unused G_GNUC_UNUSED) {
  if (GST_QUERY_TYPE(info->data) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  gst_query_add_allocation_pool(info->data, NULL, 0, 7, 0);
  gst_query_add_allocation_param(info->data, NULL, &(GstAllocationParams){.align = 255});
  return GST_PAD_PROBE_HANDLED;
}

static void downstreams_alignment_and_count_are_heeded(void) {
  g_autoptr(Picture) in = picture_new("GRAY8", 32, 32);
  g_autoptr(Harness) harness = harness_new("cudablur");
  gst_pad_add_probe(harness->gst->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, ask_for_much, NULL,
                    NULL);
  harness_push(harness, in);
  g_autoptr(GstBuffer) out = gst_harness_pull(harness->gst);
  GstMapInfo map;
  gst_buffer_map(out, &map, GST_MAP_READ);
  expect((uintptr_t)map.data % 256 == 0, "the frame lies at %p", map.data);
  gst_buffer_unmap(out, &map);

  g_autoptr(GstCaps) caps = gst_video_info_to_caps(&in->info);
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, FALSE);
  guint least = 0;
  gst_pad_peer_query(harness->gst->srcpad, query);
  gst_query_parse_nth_allocation_pool(query, 0, NULL, NULL, &least, NULL);
  expect(least == 7, "upstream is asked for %u buffers, which may pass through", least);
}

/* As videorate does, the reader keeps the memory and lets the buffer go. */
static void pinned_memory_is_reused_when_its_buffer_is_discarded(void) {
  g_autoptr(Picture) in = picture_scene("NV12", 64, 48, 0);
  g_autoptr(Harness) harness = harness_new("cudablur");
  g_autoptr(GstBuffer) held = NULL;
  int settled = 0;
  for (int i = 0; i < 20; i++) {
    harness_push(harness, in);
    g_autoptr(GstBuffer) out = gst_harness_pull(harness->gst);
    gst_clear_buffer(&held);
    held = gst_buffer_copy(out);
    settled = i == 3 ? take_usage().allocations : settled;
  }
  expect(take_usage().allocations == settled, "memory is pinned again and again");
}

typedef struct {
  Harness *harness;
  const Picture *picture;
  GstFlowReturn flow;
} Push;

static void *push_one(void *data) {
  Push *push = data;
  push->flow = harness_try_push(push->harness, push->picture);
  return NULL;
}

/* Each of these frames takes many seconds. One that is finished has its algorithms logged. */
static void a_flush_or_a_stop_interrupts_a_heavy_frame(void) {
  static const char *const heavy[] = {"cudanlm search-radius=20 patch-radius=7",
                                      "cudamedian3d radius=63", "cudaflare ghosts=8",
                                      "cudastereo disparities=64 paths=8"};
  g_autoptr(Picture) large = picture_new("GRAY16_LE", 4096, 4096);
  g_autoptr(Picture) small = picture_scene("GRAY16_LE", 24, 16, 0);
  for (size_t i = 0; i < 2 * G_N_ELEMENTS(heavy); i++) {
    g_autoptr(Harness) harness = harness_new(heavy[i / 2]);
    Push push = {harness, large, GST_FLOW_OK};
    harness_set_caps(harness, large);
    const int before = take_usage().allocations;
    GThread *thread = g_thread_new("push", push_one, &push);
    while (take_usage().allocations == before) /* until the work has begun */
      g_usleep(1000);
    if (i % 2)
      gst_element_set_state(harness->element, GST_STATE_READY);
    else
      gst_harness_push_event(harness->gst, gst_event_new_flush_start());
    g_thread_join(thread);
    expect(push.flow == GST_FLOW_FLUSHING && !pop_message(harness->bus, GST_MESSAGE_ERROR),
           "%s gave %s", heavy[i / 2], gst_flow_get_name(push.flow));
    expect(!*CF_ELEMENT(harness->element)->engine.logged_algorithms, "%s was finished",
           heavy[i / 2]);
    if (i % 2)
      continue;
    harness_flush(harness);
    g_autoptr(Picture) actual = harness_filter(harness, small);
    g_autoptr(Picture) expected = filter_once(heavy[i / 2], small);
    expect_close(actual, expected, 0, heavy[i / 2]);
  }
}

static GstMemory *allocate_descriptor(GstAllocator *allocator, gsize size,
                                      GstAllocationParams *params G_GNUC_UNUSED) {
  const int descriptor = memfd_create("frame", MFD_CLOEXEC);
  expect(ftruncate(descriptor, (off_t)size) == 0, "no shared memory");
  return gst_fd_allocator_alloc(allocator, descriptor, size, GST_FD_MEMORY_FLAG_KEEP_MAPPED);
}

/* An allocator made as unixfdsink's is, for where that is missing. */
static void frames_come_in_descriptors_where_those_are_offered(void) {
  g_autoptr(Picture) in = picture_scene("NV12", 65, 47, 0);
  g_autoptr(Picture) expected = filter_once("cudablur", in);
  GstAllocator *allocator = gst_fd_allocator_new();
  allocator->mem_type = "shm";
  GST_ALLOCATOR_GET_CLASS(allocator)->alloc = allocate_descriptor;
  g_autoptr(Harness) harness = harness_new("cudablur");
  gst_harness_set_propose_allocator(harness->gst, allocator, NULL);
  harness_push(harness, in);
  g_autoptr(GstBuffer) out = gst_harness_pull(harness->gst);
  g_autoptr(GstCaps) caps = gst_video_info_to_caps(&in->info);
  g_autoptr(Picture) actual = picture_from_buffer(out, caps);
  expect(gst_is_fd_memory(gst_buffer_peek_memory(out, 0)), "other memory");
  expect_close(actual, expected, 0, "in a descriptor");
}

static const Test tests[] = {
    TEST(nothing_behind_an_element_is_not_linked, ON_BOTH),
    TEST(settings_may_change_while_unlinked, ON_BOTH),
    TEST(a_refused_setting_can_be_taken_back, ON_BOTH),
    TEST(refused_caps_can_be_taken_back, ON_BOTH),
    TEST(caps_may_come_while_it_starts, ON_BOTH),
    TEST(sinks_get_frames_in_their_own_memory, ON_BOTH),
    TEST(downstreams_alignment_and_count_are_heeded, ON_BOTH),
    TEST(pinned_memory_is_reused_when_its_buffer_is_discarded, ON_GPU),
    TEST(a_flush_or_a_stop_interrupts_a_heavy_frame, ON_CPU),
    TEST(frames_come_in_descriptors_where_those_are_offered, ON_BOTH),
    {0},
};
SUITE("neighbours", tests)
