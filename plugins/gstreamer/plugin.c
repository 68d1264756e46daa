/* Registers an element for each codec. Nothing here touches the driver, so the registry is right on any machine. */
#include "caps.h"
#include "properties.h"

#define PACKAGE "nvtranscode"

GST_DEBUG_CATEGORY(gst_nvt_debug);

static const GstNvtCodec codecs[] = {
    {GST_NVT_H264, "nvth264enc", "GstNvtH264Enc", "nvtranscode H.264 encoder", "h264",
     "video/x-h264, stream-format={byte-stream,avc}, alignment=au"},
    {GST_NVT_H265, "nvth265enc", "GstNvtH265Enc", "nvtranscode H.265 encoder", "hevc",
     "video/x-h265, stream-format={byte-stream,hvc1,hev1}, alignment=au"},
    {GST_NVT_AV1, "nvtav1enc", "GstNvtAv1Enc", "nvtranscode AV1 encoder", "av1",
     "video/x-av1, stream-format=obu-stream, alignment=tu"},
};

static void add_pad(GstElementClass *class, const char *name, GstPadDirection direction, GstCaps *caps)
{
    GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    gst_element_class_add_pad_template(class, gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps));
    gst_caps_unref(caps);
}

static void codec_class_init(gpointer class, gpointer data)
{
    const GstNvtCodec *codec = data;
    ((GstNvtEncClass *)class)->codec = codec;
    gst_element_class_set_static_metadata(class, codec->title, "Codec/Encoder/Video/Hardware",
                                          "Encodes on the least busy NVIDIA GPU, or in software when none can",
                                          "The nvtranscode authors");
    add_pad(class, "sink", GST_PAD_SINK, gst_nvt_sink_template(codec));
    add_pad(class, "src", GST_PAD_SRC, gst_nvt_source_template(codec));
    gst_nvt_install_properties(class);
}

static void codec_init(GTypeInstance *instance, gpointer class)
{
    GST_NVT_ENC(instance)->codec = ((GstNvtEncClass *)class)->codec;
}

static void forward_log(void *user, nvt_log_level level, const char *line)
{
    (void)user;
    static const GstDebugLevel levels[] = {GST_LEVEL_WARNING, GST_LEVEL_INFO, GST_LEVEL_INFO, GST_LEVEL_DEBUG};
    GST_CAT_LEVEL_LOG(gst_nvt_debug, levels[MIN(level, NVT_LOG_DEBUG)], NULL, "%s", line);
}

static gboolean plugin_init(GstPlugin *plugin)
{
    GST_DEBUG_CATEGORY_INIT(gst_nvt_debug, "nvtranscode", 0, "nvtranscode encoders");
    /* The library has one log for the process, which the application may be using: take it only when asked. */
    if (gst_debug_category_get_threshold(gst_nvt_debug) >= GST_LEVEL_INFO)
        nvt_set_log(forward_log, NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++) {
        GTypeInfo info = {.class_size = sizeof(GstNvtEncClass),
                          .class_init = codec_class_init,
                          .class_data = &codecs[i],
                          .instance_size = sizeof(GstNvtEnc),
                          .instance_init = codec_init};
        GType type = g_type_register_static(gst_nvt_enc_get_type(), codecs[i].type_name, &info, 0);
        /* No rank: installing the plugin must not change what encodebin picks. */
        if (!gst_element_register(plugin, codecs[i].element, GST_RANK_NONE, type))
            return FALSE;
    }
    return TRUE;
}

__attribute__((visibility("default"))) const GstPluginDesc *gst_plugin_nvtranscode_get_desc(void);

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, nvtranscode, "NVENC encoders that know the machine",
                  plugin_init, NVT_VERSION, "MIT/X11", PACKAGE, PACKAGE)
