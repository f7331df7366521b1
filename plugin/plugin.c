/* The elements. Their properties are the parameter tables in filters/. */
#include "plugin/element.h"

GST_DEBUG_CATEGORY(cf_debug);

static const CfElementKind kinds[] = {
    {
        .name = "cudablur",
        .type_name = "GstCudaBlur",
        .long_name = "CUDA blur",
        .classification = "Filter/Effect/Video",
        .description = "Box and Gaussian blur, at a cost that hardly grows with their size",
        .filter = &cf_blur,
    },
    {
        .name = "cudamedian3d",
        .type_name = "GstCudaMedian3d",
        .long_name = "CUDA median in space and time",
        .classification = "Filter/Effect/Video",
        .description = "The exact median, or any percentile, of a window in space and time",
        .filter = &cf_median,
    },
    {
        .name = "cudanlm",
        .type_name = "GstCudaNlm",
        .long_name = "CUDA non-local means",
        .classification = "Filter/Effect/Video",
        .description = "Removes noise by averaging similar patches, and measures the noise itself",
        .filter = &cf_nlm,
        .reading_name = "estimated-noise",
        .reading_meaning = "The standard deviation of luma noise in use, in 8-bit code values",
    },
    {
        .name = "cudaflare",
        .type_name = "GstCudaFlare",
        .long_name = "CUDA lens flare",
        .classification = "Filter/Effect/Video",
        .description = "A lens flare from every bright pixel, in linear light, for SDR and HDR",
        .filter = &cf_flare,
    },
    {
        .name = "cudastereocost",
        .type_name = "GstCudaStereoCost",
        .long_name = "CUDA stereo cost volume",
        .classification = "Filter/Analyzer/Video",
        .description = "The cost of every disparity at every pixel of a rectified stereo pair",
        .filter = &cf_stereo_cost,
    },
    {
        .name = "cudastereo",
        .type_name = "GstCudaStereo",
        .long_name = "CUDA stereo matcher",
        .classification = "Filter/Analyzer/Video",
        .description = "Disparity or depth from a rectified stereo pair, by semi-global matching",
        .filter = &cf_stereo,
        .output_is_left_view = true,
    },
};

static gboolean plugin_init(GstPlugin *plugin) {
  GST_DEBUG_CATEGORY_INIT(cf_debug, "cudafilters", 0, "CUDA video filters");
  for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
    if (!cf_element_register(plugin, &kinds[i]))
      return FALSE;
  return TRUE;
}

#define PACKAGE "gst-cuda-filters"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudafilters,
                  "Heavy video filters in real time, on CUDA or the CPU", plugin_init, CF_VERSION,
                  "MIT/X11", PACKAGE, "Unknown package origin")
