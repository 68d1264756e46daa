/** @file
 *  A stream's parameter sets, and the forms that containers want them in. */
#ifndef NVT_BITSTREAM_PARAMETER_SETS_H
#define NVT_BITSTREAM_PARAMETER_SETS_H

#include "bitstream/writer.h"
#include "core/settings.h"

#define NVT_MAX_HEADERS 1024

/** In Annex B with four-byte start codes, or as an OBU, so that equal sets have equal bytes. */
typedef struct nvt_parameter_sets {
    size_t size;
    uint8_t data[NVT_MAX_HEADERS];
} nvt_parameter_sets;

/** What the settings say of how a stream is packed. None of it changes while a stream runs. */
typedef struct nvt_packing {
    nvt_codec codec;
    int headers;        /* the option */
    int refresh_period; /* 0 without intra refresh */
    bool length_prefixed, delimited, deep, full_chroma;
} nvt_packing;

nvt_packing nvt_packing_of(const nvt_settings *settings);

/** Gathers the sets that come before the first picture. False, with @p sets untouched, unless they are complete. */
bool nvt_parameter_sets_find(nvt_codec codec, const uint8_t *data, size_t size, nvt_parameter_sets *sets);

bool nvt_parameter_sets_equal(const nvt_parameter_sets *a, const nvt_parameter_sets *b);

/** As units of the stream. */
void nvt_put_parameter_sets(nvt_writer *writer, const nvt_parameter_sets *sets);

/** As nvt_encoder_headers() gives them. */
void nvt_put_headers(nvt_writer *writer, const nvt_packing *packing, const nvt_parameter_sets *sets);

#endif
