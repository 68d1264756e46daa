/* The properties: those of the stock elements, and those from the options table. */
#include "rig.h"

static GParamSpec *find_spec(const char *element, const char *name)
{
    rig_init();
    g_autoptr(GstElement) instance = gst_object_ref_sink(gst_element_factory_make(element, NULL));
    return g_object_class_find_property(G_OBJECT_GET_CLASS(instance), name);
}

static void require_nicks(const char *name, const char *nicks)
{
    GEnumClass *values = G_PARAM_SPEC_ENUM(find_spec("nvth264enc", name))->enum_class;
    g_auto(GStrv) words = g_strsplit(nicks, " ", -1);
    REQUIRE_EQ(values->n_values, g_strv_length(words));
    for (int i = 0; words[i]; i++)
        REQUIRE_TEXT(g_enum_get_value(values, i)->value_nick, words[i]);
}

TEST(enums_keep_their_numbers)
{
    require_nicks("preset", "default hp hq low-latency low-latency-hq low-latency-hp lossless lossless-hp "
                            "p1 p2 p3 p4 p5 p6 p7");
    require_nicks("tune", "default high-quality low-latency ultra-low-latency lossless");
    require_nicks("rc-mode", "default constqp cbr vbr vbr-minqp cbr-ld-hq cbr-hq vbr-hq");
    require_nicks("multi-pass", "default disabled two-pass-quarter two-pass");
    require_nicks("cc-insert", "insert insert-and-drop disabled");
    require_nicks("backend", "auto nvenc software cuda");
    require_nicks("when-full", "fail wait software cuda");
    REQUIRE_EQ(G_PARAM_SPEC_INT(find_spec("nvtav1enc", "qp-const-i"))->maximum, 255);
    REQUIRE(!find_spec("nvth265enc", "cabac"));
}

static void require_same_range(const GParamSpec *ours, const GParamSpec *stock)
{
    if (G_IS_PARAM_SPEC_ENUM(stock)) {
        const GEnumClass *values = G_PARAM_SPEC_ENUM(stock)->enum_class;
        for (guint i = 0; i < values->n_values; i++)
            REQUIRE_TEXT(g_enum_get_value(G_PARAM_SPEC_ENUM(ours)->enum_class, values->values[i].value)->value_nick,
                         values->values[i].value_nick);
    } else if (G_IS_PARAM_SPEC_UINT(stock)) {
        REQUIRE_MSG(G_PARAM_SPEC_UINT(ours)->maximum >= G_PARAM_SPEC_UINT(stock)->maximum, "%s", stock->name);
    } else if (G_IS_PARAM_SPEC_INT(stock)) {
        REQUIRE_EQ(G_PARAM_SPEC_INT(ours)->minimum, G_PARAM_SPEC_INT(stock)->minimum);
        REQUIRE_EQ(G_PARAM_SPEC_INT(ours)->maximum, G_PARAM_SPEC_INT(stock)->maximum);
    }
}

/* With GStreamer 1.22, whose element has today's design under another name, only names and types are the same. */
static void require_superset(const char *element, const char *stock_element, bool current)
{
    g_autoptr(GstElement) instance = gst_object_ref_sink(gst_element_factory_make(stock_element, NULL));
    guint count;
    g_autofree GParamSpec **specs = g_object_class_list_properties(G_OBJECT_GET_CLASS(instance), &count);
    for (guint i = 0; i < count; i++) {
        GParamSpec *stock = specs[i], *ours = find_spec(element, stock->name);
        REQUIRE_MSG(ours && G_PARAM_SPEC_TYPE(ours) == G_PARAM_SPEC_TYPE(stock), "%s lacks %s", element, stock->name);
        if (current || g_str_equal(stock->name, "rate-control"))
            require_same_range(ours, stock);
        if (!current)
            continue;
        g_autofree char *initial = g_strdup_value_contents(g_param_spec_get_default_value(ours));
        g_autofree char *expected = g_strdup_value_contents(g_param_spec_get_default_value(stock));
        REQUIRE_MSG(G_IS_PARAM_SPEC_ENUM(stock) ? G_PARAM_SPEC_ENUM(stock)->default_value == 0
                                                : g_str_equal(initial, expected),
                    "%s is %s by default, not %s", stock->name, initial, expected);
    }
}

TEST(every_property_of_the_stock_elements_is_there)
{
    test_use_simulator("NVSIM_LEVEL=driver", NULL);
    bool current = GST_CHECK_VERSION(1, 26, 0);
    rig_need_nvcodec(current ? "nvh264enc" : "nvcudah264enc");
    require_superset("nvth264enc", current ? "nvh264enc" : "nvcudah264enc", current);
    require_superset("nvth265enc", current ? "nvh265enc" : "nvcudah265enc", current);
    g_autoptr(GstElementFactory) av1 = gst_element_factory_find("nvav1enc");
    if (av1)
        require_superset("nvtav1enc", "nvav1enc", true);
}

TEST(every_encoder_option_is_a_property_unless_caps_settle_it)
{
    static const char *const absent[] = {"codec",     "profile",     "level",      "tier",
                                         "bitstream", "drop-oldest", "ltr-frames", NULL};
    const nvt_option *option;
    for (size_t i = 0; (option = nvt_option_at(i)); i++)
        if (option->flags & NVT_OPTION_ENCODER && !(option->flags & NVT_OPTION_STREAM))
            REQUIRE_MSG((find_spec("nvth264enc", option->name) == NULL) == g_strv_contains(absent, option->name), "%s",
                        option->name);
    REQUIRE(G_IS_PARAM_SPEC_STRING(find_spec("nvth264enc", "nvt-preset")));
    REQUIRE(G_IS_PARAM_SPEC_DOUBLE(find_spec("nvth264enc", "quality")));
    REQUIRE(G_IS_PARAM_SPEC_INT(find_spec("nvth264enc", "refs")));
    REQUIRE(!(find_spec("nvth264enc", "stats")->flags & G_PARAM_WRITABLE));
}

TEST(an_older_name_is_the_same_property)
{
    rig_init();
    g_autoptr(GstElement) element = gst_object_ref_sink(gst_parse_launch("nvth264enc b-frames=3 qp-min-i=7", NULL));
    guint bframes;
    int qp, gop;
    g_object_get(element, "bframes", &bframes, "min-qp-i", &qp, "gop-size", &gop, NULL);
    REQUIRE(bframes == 3 && qp == 7 && gop == 75);
}

TEST(the_device_reads_as_it_was_set_while_none_is_in_use)
{
    test_use_simulator("NVSIM_CARDS=l4,l4", NULL);
    rig_init();
    g_autoptr(GstElement) idle = gst_object_ref_sink(gst_parse_launch("nvth264enc cuda-device-id=1", NULL));
    guint device;
    g_object_get(idle, "cuda-device-id", &device, NULL);
    REQUIRE_EQ(device, 1);
    REQUIRE_TEXT(rig_stat(idle, "gpu"), "-1");

    Rig *rig = rig_new("nvth264enc cuda-device-id=0", RAW, NULL);
    rig_feed(rig, 0, 1);
    gst_element_set_state(rig->element, GST_STATE_NULL);
    g_object_set(rig->element, "cuda-device-id", 1, NULL);
    g_object_get(rig->element, "cuda-device-id", &device, NULL);
    REQUIRE_EQ(device, 1);
    rig_free(rig);
}

TEST(a_preset_of_ours_has_its_say_in_the_caps)
{
    test_use_simulator(NULL);
    REQUIRE(g_file_set_contents("deep.ini", "bit-depth = 10\nchroma = 444\n", -1, NULL));
    Rig *rig = rig_new("nvth265enc nvt-preset=./deep.ini", RAW, NULL);
    rig_feed(rig, 0, 2);
    rig_finish(rig, 2);
    rig_verify(rig, 28);
    REQUIRE_TEXT(rig_field(rig, 0, "profile"), "main-444-10");
    rig_free(rig);
}

TEST(a_preset_of_ours_replaces_the_stock_defaults)
{
    test_use_simulator(NULL);
    REQUIRE(g_file_set_contents("mine.ini", "gop = 4\nbframes = 2\n", -1, NULL));
    static const struct {
        const char *element, *keys;
        bool bframes;
    } cases[] = {{"nvth264enc nvt-preset=./mine.ini", "0 4 8", true},
                 {"nvth264enc gop-size=6 bframes=0 nvt-preset=./mine.ini", "0 6", false},
                 {"nvth264enc gop=0.2s qp=20", "0 5", false}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Rig *rig = rig_new(cases[i].element, RAW, NULL);
        rig_feed(rig, 0, 9);
        rig_finish(rig, 9);
        rig_verify(rig, 28);
        REQUIRE_TEXT(rig_keys(rig), cases[i].keys);
        REQUIRE_EQ(rig_output(rig, 1)->index != 1, cases[i].bframes);
        rig_free(rig);
    }
}

static void require_backend(const char *element, const char *backend)
{
    Rig *rig = rig_new(element, RAW, NULL);
    rig_feed(rig, 0, 3);
    rig_finish(rig, 3);
    rig_verify(rig, 28);
    REQUIRE_TEXT(rig_stat(rig->element, "backend"), backend);
    rig_free(rig);
}

TEST(stock_settings_step_down_on_an_older_card_and_in_software)
{
    test_use_simulator("NVSIM_CARDS=gtx1060", NULL);
    require_backend("nvth265enc bframes=3 temporal-aq=true", "nvenc");
    require_backend(
        "nvth264enc backend=software const-quality=20 bitrate=900 multi-pass=two-pass preset=p4 nonref-p=true "
        "strict-gop=true qp-min-i=5 qp-min-p=9",
        "software");
}

TEST(lossless_is_exact)
{
    test_use_simulator(NULL);
    static const char *const elements[] = {"nvth264enc preset=lossless bitrate=100",
                                           "nvth265enc preset=p1 tune=lossless", "nvth264enc nvt-preset=lossless"};
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
        Rig *rig = rig_new(elements[i], RAW, NULL);
        rig_feed(rig, 0, 2);
        rig_finish(rig, 2);
        rig_verify(rig, 100);
        rig_free(rig);
    }
}

TEST(a_wrong_value_is_refused_before_data_flows)
{
    rig_init();
    g_autoptr(GstElement) element = gst_object_ref_sink(gst_parse_launch("nvth264enc nvt-preset=balancd", NULL));
    g_autoptr(GstBus) bus = gst_bus_new();
    gst_element_set_bus(element, bus);
    REQUIRE_EQ(gst_element_set_state(element, GST_STATE_PAUSED), GST_STATE_CHANGE_FAILURE);
    g_autoptr(GError) error = rig_complaint(bus, GST_MESSAGE_ERROR, 0);
    REQUIRE(g_error_matches(error, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS) && strstr(error->message, "balancd"));
    gst_element_set_state(element, GST_STATE_NULL);
    gst_bus_set_flushing(bus, TRUE);
}
