/** @file
 *  Makes the caller's packet from a back end's output. */
#ifndef NVT_ENCODER_PACKET_H
#define NVT_ENCODER_PACKET_H

#include <nvtranscode/encoder.h>

#include "bitstream/parameter_sets.h"
#include "bitstream/sei.h"

/** One allocation, for free() or nvt_packet_free(). */
typedef struct nvt_packet_node {
    nvt_packet packet;
    struct nvt_packet_node *next;
    uint8_t bytes[];
} nvt_packet_node;

typedef struct nvt_packet_parts {
    const nvt_packing *packing;
    const uint8_t *data;
    size_t size;
    const nvt_parameter_sets *sets;
    bool drop_own_sets; /* those in the data, which `sets` equals */
    bool with_sets;     /* in the packet's data */
    bool announce_sets; /* in the packet's headers */
    const nvt_hdr *hdr; /* or NULL */
    const nvt_side_data *side_data;
} nvt_packet_parts;

/** These fill the packet's data and headers and zero the rest; NULL if memory ran out. */
nvt_packet_node *nvt_packet_node_build(const nvt_packet_parts *parts);
nvt_packet_node *nvt_packet_node_of_headers(const nvt_packing *packing, const nvt_parameter_sets *sets);
nvt_packet_node *nvt_packet_node_empty(void);

#endif
