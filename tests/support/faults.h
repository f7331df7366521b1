/* Watches the back ends' allocations and launches, and makes one of them fail. The linker sends
 * their calls here, so the product holds no hook for it. */
#pragma once

#include <glib.h>

typedef struct {
  int allocations; /* made so far */
  int live;
  size_t live_bytes, peak_bytes;
} Usage;

/* Also starts the peak afresh. */
Usage take_usage(void);

/* The call after `successes` more fails. Negative turns that off. */
void fail_after(int successes);
gboolean fault_was_injected(void);

/* How often this thread has called malloc() or calloc(), from any library. */
int heap_allocations(void);

/* The process's resident memory, and its address space. */
size_t resident_bytes(void);
size_t mapped_bytes(void);

/* CUDA then reports no free memory, as a Jetson does whose page cache has grown. */
void pretend_card_is_full(gboolean is_integrated);
void pretend_queued_work_fails(void);
void pretend_nothing(void);
