/* Whole pipelines by the wall clock. Frames that are filled beforehand go through cudablur, and
 * output in system memory is read on a second thread, behind a queue. */
#include "bench/bench.h"
#include "plugin/video.h"

#include <gst/check/gstharness.h>

GST_PLUGIN_STATIC_DECLARE(cudafilters);

#define BLUR "cudablur backend=cuda"
#define MEDIAN "cudamedian3d backend=cuda"
#define READER " ! queue max-size-buffers=2 max-size-bytes=0"

enum { BUFFERS = 12, FRAME_RATE = 60, ROUNDS = 9, SETTLING_US = 50000, COUNTING_US = 150000 };

typedef enum { PAGEABLE, PINNED, CUDA } Source;

typedef struct {
  GstHarness *harness;
  GstBufferPool *pool;
  GstBuffer *buffers[BUFFERS];
  Source source;
  GThread *thread;
  guint64 pushed;
  int received, stops; /* atomic */
} Line;

/* Lines that run at the same time. */
typedef struct {
  const char *name, *elements;
  Source source;
  int count;
  Line *lines;
  bool times_bus;
  double times[ROUNDS], bus_times[ROUNDS];
} Group;

static GstPadProbeReturn receive(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info, void *data) {
  Line *line = data;
  guint8 sample = 0;
  if (line->source != CUDA && gst_buffer_extract(info->data, 0, &sample, 1) != 1)
    die("an output cannot be read");
  g_atomic_int_inc(&line->received);
  return GST_PAD_PROBE_DROP;
}

static void line_open(Line *line, const char *elements, const Work *work, Source source) {
  g_autoptr(GstCaps) caps = gst_caps_from_string(
      source == CUDA ? "video/x-raw(memory:CUDAMemory), format=NV12" : "video/x-raw, format=NV12");
  gst_caps_set_simple(caps, "width", G_TYPE_INT, work->in.width, "height", G_TYPE_INT,
                      work->in.height, "framerate", GST_TYPE_FRACTION, FRAME_RATE, 1, NULL);
  *line = (Line){gst_harness_new_parse(elements), .source = source};
  gst_harness_set_caps(line->harness, gst_caps_ref(caps), gst_caps_ref(caps));
  gst_pad_add_probe(line->harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, receive, line, NULL);

  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  if (source != PAGEABLE && gst_pad_peer_query(line->harness->srcpad, query)) {
    gst_query_parse_nth_allocation_pool(query, 0, &line->pool, NULL, NULL, NULL);
    gst_buffer_pool_set_active(line->pool, TRUE);
  }
  g_autofree uint8_t *noise = inputs_new(work, NOISE, 1);
  const size_t bytes = (size_t)work->in.width * work->in.height * 3 / 2;
  for (int i = 0; i < BUFFERS; i++) {
    if (source == PAGEABLE)
      line->buffers[i] = gst_buffer_new_allocate(NULL, bytes, NULL);
    else if (!line->pool || gst_buffer_pool_acquire_buffer(line->pool, &line->buffers[i], NULL))
      die("%s offers no pool", elements);
    gst_buffer_fill(line->buffers[i], 0, noise, bytes);
  }
}

static void line_close(Line *line) {
  for (int i = 0; i < BUFFERS; i++)
    gst_buffer_unref(line->buffers[i]);
  if (line->pool)
    gst_buffer_pool_set_active(line->pool, FALSE);
  gst_clear_object(&line->pool);
  gst_harness_teardown(line->harness);
}

static void *push_frames(void *data) {
  Line *line = data;
  while (!g_atomic_int_get(&line->stops)) {
    GstBuffer *buffer = line->buffers[line->pushed % BUFFERS];
    GST_BUFFER_PTS(buffer) = gst_util_uint64_scale_int(line->pushed++, GST_SECOND, FRAME_RATE);
    if (gst_harness_push(line->harness, gst_buffer_ref(buffer)) != GST_FLOW_OK)
      die("a pipeline failed; GST_DEBUG=2 says why");
  }
  return NULL;
}

static int frames_received(const Group *group) {
  int total = 0;
  for (int i = 0; i < group->count; i++)
    total += g_atomic_int_get(&group->lines[i].received);
  return total;
}

/* Microseconds for each frame, counting those of all the lines while all of them run. */
static double time_round(Group *group) {
  for (Line *line = group->lines; line < group->lines + group->count; line++) {
    line->stops = FALSE;
    line->thread = g_thread_new("source", push_frames, line);
  }
  g_usleep(SETTLING_US);
  const gint64 start = g_get_monotonic_time();
  const int before = frames_received(group);
  g_usleep(COUNTING_US);
  const int frames = frames_received(group) - before;
  const double us = (double)(g_get_monotonic_time() - start) / frames;
  for (int i = 0; i < group->count; i++)
    g_atomic_int_set(&group->lines[i].stops, TRUE);
  for (int i = 0; i < group->count; i++)
    g_thread_join(group->lines[i].thread);
  return us;
}

/* Pinned memory stays where it is when it is unmapped. */
static double time_bus(const Group *group) {
  const int count = group->count * BUFFERS;
  g_autofree void **frames = g_new(void *, count);
  GstMapInfo map = GST_MAP_INFO_INIT;
  for (int i = 0; i < count; i++) {
    GstBuffer *buffer = group->lines[i / BUFFERS].buffers[i % BUFFERS];
    gst_buffer_map(buffer, &map, GST_MAP_READ);
    frames[i] = map.data;
    gst_buffer_unmap(buffer, &map);
  }
  return time_both_ways(frames, count, gst_buffer_get_size(group->lines->buffers[0]));
}

/* The groups take turns, so that whatever else loads the host's bus weighs on all alike. */
static void time_groups(Group *groups, int count, const Work *work) {
  for (Group *group = groups; group < groups + count; group++) {
    group->lines = g_new(Line, group->count);
    for (int i = 0; i < group->count; i++)
      line_open(&group->lines[i], group->elements, work, group->source);
    time_round(group); /* fills the pools */
  }
  for (int round = 0; round < ROUNDS; round++) {
    for (Group *group = groups; group < groups + count; group++) {
      group->times[round] = time_round(group);
      if (group->times_bus)
        group->bus_times[round] = time_bus(group);
    }
  }
  for (Group *group = groups; group < groups + count; group++) {
    for (int i = 0; i < group->count; i++)
      line_close(&group->lines[i]);
    g_free(group->lines);
  }
}

static double time_of(Group *group) {
  return median_of(group->times, ROUNDS);
}

static void run_pinned(const Work *work) {
  Group ours = {"pipe-pinned", BLUR READER, PINNED, .count = 1};
  time_groups(&ours, 1, work);
  print_row(ours.name, time_of(&ours), "upload+download", time_round_trip(frame_bytes(&work->in)));
}

static void run_pageable(const Work *work) {
  Group both[] = {
      {"pipe-pageable", BLUR READER, PAGEABLE, .count = 1},
      {"cudaupload+cudadownload", "cudaupload ! " BLUR " ! cudadownload" READER, PAGEABLE,
       .count = 1},
  };
  time_groups(both, 2, work);
  print_row(both[0].name, time_of(&both[0]), both[1].name, time_of(&both[1]));
}

static void run_held(const Work *work) {
  Group both[] = {
      {"pipe-held", BLUR " ! videorate" READER, PINNED, .count = 1},
      {"without videorate", BLUR READER, PINNED, .count = 1},
  };
  time_groups(both, 2, work);
  print_row(both[0].name, time_of(&both[0]), both[1].name, time_of(&both[1]));
}

static void run_cuda(const Work *work, CfDevice *device) {
  Group ours = {"pipe-cuda", BLUR, CUDA, .count = 1};
  time_groups(&ours, 1, work);
  print_row(ours.name, time_of(&ours), "kernel", time_work(work, device, NO_YARDSTICK, NULL));
}

static void run_chain(const Work *blur, CfDevice *device) {
  Group ours = {"pipe-chain", BLUR " ! " MEDIAN " ! " BLUR " ! " MEDIAN, CUDA, .count = 1};
  time_groups(&ours, 1, blur);
  Work median;
  work_parse(&median, "median:NV12:1920x1080:");
  print_row(ours.name, time_of(&ours), "kernels",
            2 * time_work(blur, device, NO_YARDSTICK, NULL) +
                2 * time_work(&median, device, NO_YARDSTICK, NULL));
  work_clear(&median);
}

static void run_many(const Work *work) {
  Group groups[] = {
      {"pipe-x1", BLUR READER, PINNED, .count = 1, .times_bus = true},
      {"pipe-x8", BLUR READER, PINNED, .count = 8, .times_bus = true},
      {"pipe-x32", BLUR READER, PINNED, .count = 32, .times_bus = true},
  };
  time_groups(groups, G_N_ELEMENTS(groups), work);
  for (Group *group = groups; group < groups + G_N_ELEMENTS(groups); group++)
    print_row(group->name, time_of(group), "both ways", median_of(group->bus_times, ROUNDS));
}

static void *register_plugin(void *unused G_GNUC_UNUSED) {
  gst_init(NULL, NULL);
  GST_PLUGIN_STATIC_REGISTER(cudafilters);
  return NULL;
}

void run_pipeline_case(const char *name, CfDevice *device) {
  static GOnce registered = G_ONCE_INIT;
  g_once(&registered, register_plugin, NULL);
  const bool is_many = g_str_equal(name, "pipe-many");
  const bool is_held = g_str_equal(name, "pipe-held");
  const bool is_chain = g_str_equal(name, "pipe-chain");
  Work work;
  work_parse(&work,
             is_many || is_held || is_chain ? "blur:NV12:1920x1080:" : "blur:NV12:3840x2160:");
  if (is_many)
    run_many(&work);
  else if (is_chain)
    run_chain(&work, device);
  else if (is_held)
    run_held(&work);
  else if (g_str_equal(name, "pipe-pinned"))
    run_pinned(&work);
  else if (g_str_equal(name, "pipe-pageable"))
    run_pageable(&work);
  else
    run_cuda(&work, device);
  work_clear(&work);
}
