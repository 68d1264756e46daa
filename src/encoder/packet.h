/** @file
 *  Makes the caller's packet from a back end's output. */
#ifndef NVT_ENCODER_PACKET_H
#define NVT_ENCODER_PACKET_H

#include <nvtranscode/encoder.h>

#include "backend/backend.h"
#include "bitstream/parameter_sets.h"
#include "bitstream/sei.h"

/** One allocation, for free() or nvt_packet_free(). */
typedef struct nvt_packet_node {
    nvt_packet packet;
    struct nvt_packet_node *next;
    uint8_t bytes[];
} nvt_packet_node;

/** Decides which of one session's packets carry parameter sets. Starts zeroed. */
typedef struct nvt_packetizer {
    nvt_parameter_sets sent; /* those that the caller has */
    uint64_t wave_start;     /* the id of the last key frame, or start of intra refresh */
} nvt_packetizer;

/** The packet of an output, but for its DTS and size; NULL if memory ran out.
 *  @param hdr to be written into it, or NULL.
 *  @param sets in force for it; replaced by its own, if it has any. */
nvt_packet_node *nvt_packetize(nvt_packetizer *packetizer, const nvt_packing *packing, const nvt_coded_picture *output,
                               const nvt_frame_props *props, const nvt_hdr *hdr, nvt_parameter_sets *sets);

/** What nvt_packetize() will add to an output whose key frames have their parameter sets, which take @p sets_size.
 *  @param hdr is written into each key frame, and if @p hdr_changed into any other too. */
nvt_added_bytes nvt_packet_added_bytes(const nvt_packing *packing, const nvt_frame_props *props, const nvt_hdr *hdr,
                                       bool hdr_changed, size_t sets_size);

/** These fill the packet's data and zero the rest; NULL if memory ran out. */
nvt_packet_node *nvt_packet_node_of_headers(const nvt_packing *packing, const nvt_parameter_sets *sets);
nvt_packet_node *nvt_packet_node_empty(void);

#endif
