/** @file
 *  A user's chain of libavfilter's filters, between one source and one sink. One thread at a time. */
#ifndef NVT_TRANSCODE_COMMON_FILTER_GRAPH_H
#define NVT_TRANSCODE_COMMON_FILTER_GRAPH_H

#include <nvtranscode/nvtranscode.h>

#include <libavutil/frame.h>

typedef struct nvt_filter_graph nvt_filter_graph;

typedef struct nvt_filter_graph_params {
    enum AVMediaType type; /* video for the option "filter", audio for "audio-filter" */
    const char *source;    /* the arguments of "buffer" or "abuffer" */
    const char *before;    /* our own filters, with a comma behind each */
    const char *chain;     /* the user's, which must outlive the graph */
} nvt_filter_graph_params;

/** What comes out of it. The fields for the other type are 0. */
typedef struct nvt_filter_graph_output {
    AVRational time_base;
    int format;
    int width, height;
    AVRational pixel_aspect, frame_rate;
    int sample_rate, channels;
} nvt_filter_graph_output;

/** NVT_ERR_INVALID for a chain that is wrong, and NVT_ERR_UNSUPPORTED without libavfilter. */
nvt_status nvt_filter_graph_open(const nvt_filter_graph_params *params, nvt_filter_graph **graph,
                                 nvt_filter_graph_output *output, nvt_error *err);

/** Takes the frame's contents; NULL is the end. NVT_END if the chain wants no more. */
nvt_status nvt_filter_graph_send(nvt_filter_graph *graph, AVFrame *frame, nvt_error *err);

/** Fills a blank frame. NVT_AGAIN if it must be sent more first, and NVT_END behind the last. */
nvt_status nvt_filter_graph_receive(nvt_filter_graph *graph, AVFrame *frame, nvt_error *err);

void nvt_filter_graph_close(nvt_filter_graph **graph);

#endif
