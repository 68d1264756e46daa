/** @file
 *  NVDEC is handed slices and the parsed fields of their headers. The stand-in writes those fields back into a stream
 *  that libavcodec can decode. */
#ifndef NVSIM_CUVID_PICTURE_H
#define NVSIM_CUVID_PICTURE_H

#include "common/results.h"
#include "cuvid/bits.h"

#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/dynlink_cuviddec.h>
#include <libavcodec/avcodec.h>

enum { MAX_SURFACES = 32 };

struct rebuild {
    const CUVIDDECODECREATEINFO *info;
    struct writer packet;      /* the picture with its headers */
    struct writer unit, slice; /* scratch */
    bool restart;              /* the picture uses none before it, and the client may have skipped to it */
    bool mbaff;                /* kept from picture to picture, since fields do not tell */
    int orders[MAX_SURFACES];  /* the picture order count in each surface */
};

/** Each returns a CUresult. */
int rebuild_h264(struct rebuild *rebuild, const CUVIDPICPARAMS *picture);
int rebuild_hevc(struct rebuild *rebuild, const CUVIDPICPARAMS *picture);
int rebuild_mpeg2(struct rebuild *rebuild, const CUVIDPICPARAMS *picture);

/** At most @p limit bytes of a slice, unescaped; valid until the next call. */
struct reader read_slice(struct rebuild *rebuild, const CUVIDPICPARAMS *picture, unsigned index, size_t limit);

/** Fills in the outputs of @p caps for a card. */
void decoder_caps(int card, CUVIDDECODECAPS *caps);
/** One engine's time for a frame, in nanoseconds. */
int64_t decode_time(int card, const CUVIDDECODECREATEINFO *info);

/** libavcodec, made to give up each picture as soon as it is decoded. */
struct engine {
    AVCodecContext *codec;
    AVFrame *picture;
    bool takes_first; /* of the frames allocated for a packet; the others stand in for missing references */
    struct rebuild rebuild;
};

bool engine_open(struct engine *engine, const CUVIDDECODECREATEINFO *info);
void engine_close(struct engine *engine);
/** Decodes into @p surface, which a second field shares with the first. As on the card, damage is no failure. */
int engine_decode(struct engine *engine, const CUVIDPICPARAMS *picture, AVFrame *surface, bool *damaged);

/** The layout of an output surface. */
struct layout {
    int left, top, width, height, sample_size;
    bool planar;
    size_t pitch, size;
};

struct layout output_layout(const CUVIDDECODECREATEINFO *info);
void write_output(uint8_t *bytes, const struct layout *layout, const AVFrame *picture);

#endif
