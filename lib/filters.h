/* The one list of filters, and the devices that run them. */
#pragma once

#include "core/filter.h"

typedef struct {
  const CfFilterClass *klass;
  const char *element;          /* its element's name after "cuda", in the case of a type's */
  const void *on_cpu, *on_cuda; /* its family's operations */
} CfListedFilter;

/* Ends with a NULL class. */
extern const CfListedFilter cf_filters[];

/* NULL if there is none of that name. */
const CfFilterClass *cf_filter_find(const char *name);

CfDevice *cf_open_cpu(void);

/* In the current CUDA context. NULL if the kernels cannot run there, or are not built. */
CfDevice *cf_open_cuda(GError **error);
