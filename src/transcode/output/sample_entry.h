/** @file
 *  Keeps an MP4 track's samples true to its sample entry (ISO/IEC 14496-15). Under avc1 and hvc1, which Apple's players
 *  want, the parameter sets are in the entry alone. If another encoder takes over in mid-stream, the track must become
 *  avc3 or hev1, with the sets in each key frame. */
#ifndef NVT_TRANSCODE_OUTPUT_SAMPLE_ENTRY_H
#define NVT_TRANSCODE_OUTPUT_SAMPLE_ENTRY_H

#include "bitstream/parameter_sets.h"

#include <libavcodec/avcodec.h>

/** Zeroed, it leaves packets alone. */
typedef struct nvt_sample_entry {
    nvt_codec codec;
    nvt_parameter_sets sets; /* those in force */
    bool length_prefixed;    /* packets are made into samples here */
    int changes;
    int64_t bare_packets; /* those before the first change, which hold no sets */
} nvt_sample_entry;

/** @p video has Annex B extradata. */
void nvt_sample_entry_start(nvt_sample_entry *entry, const AVCodecParameters *video);

/** Gives HEVC its record as extradata, and has its packets made into samples, which the muxer leaves alone. From
 *  Annex B, FFmpeg 9 takes all parameter sets out, changed ones too. Returns 0 or FFmpeg's code. */
int nvt_sample_entry_pack(nvt_sample_entry *entry, AVCodecParameters *video);

/** Whether the packet has sets, and others than those in force, which they then become. */
bool nvt_sample_entry_update(nvt_sample_entry *entry, const AVPacket *packet);

/** Makes them the extradata. Returns 0 or FFmpeg's code. */
int nvt_set_parameter_sets(AVCodecParameters *video, const nvt_parameter_sets *sets);

/** Takes the sets out of an Annex B packet, or puts them in. Returns 1 if they change with it, 0, or FFmpeg's code. */
int nvt_sample_entry_fit(nvt_sample_entry *entry, AVPacket *packet);

/** Puts the sets that @p entry started with into a key frame that was read from an MP4. */
int nvt_sample_entry_restore(const nvt_sample_entry *entry, AVPacket *packet);

/** The entry's type for this codec, or 0 for the muxer's own choice. */
uint32_t nvt_sample_entry_type(enum AVCodecID codec, bool in_band);

/** Turns the first track of an MP4's header from avc1 into avc3, or from hvc1 into hev1. */
void nvt_sample_entry_allow_in_band(uint8_t *header, size_t size);

/** The part of that which concerns an hvcC record. */
void nvt_hvcc_allow_in_band(uint8_t *record, const uint8_t *end);

#endif
