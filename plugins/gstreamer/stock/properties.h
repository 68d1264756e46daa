/** @file
 *  The properties of GStreamer's nvh264enc, nvh265enc and nvav1enc, with their names, numbers, units and defaults. */
#ifndef NVT_GST_STOCK_PROPERTIES_H
#define NVT_GST_STOCK_PROPERTIES_H

#include "common/types.h"

typedef struct GstNvtStockProperty {
    const char *name;
    GType type; /* fundamental */
    double min, max, initial;
    unsigned codecs;    /* GstNvtCodecId bits */
    const char *option; /* for a switch that is just one of the library's: its name */
    const char *help;
    const char *nicks; /* of an enum */
} GstNvtStockProperty;

/** The rows of the table, then NULL. */
const GstNvtStockProperty *gst_nvt_stock_at(size_t index);

/** NULL if there is none of that name. */
const GstNvtStockProperty *gst_nvt_stock_find(const char *name);

/** The codecs whose stock element has this property, or 0. */
unsigned gst_nvt_stock_codecs(const char *name);

/** Today's name for a property of GStreamer 1.22's nvcudah264enc; any other name as it is. */
const char *gst_nvt_stock_current_name(const char *name);

/** Appends their GParamSpec. */
void gst_nvt_stock_specs(const GstNvtCodec *codec, GPtrArray *specs);

#endif
