#include "common/property_values.h"

GType gst_nvt_enum_type(const char *property, const char *nicks)
{
    g_autoptr(GString) name = g_string_new("GstNvt");
    for (const char *c = property; *c; c++)
        if (*c != '-')
            g_string_append_c(name, c == property || c[-1] == '-' ? g_ascii_toupper(*c) : *c);

    G_LOCK_DEFINE_STATIC(types);
    G_LOCK(types);
    GType type = g_type_from_name(name->str);
    if (!type) {
        g_auto(GStrv) words = g_strsplit(nicks, "|", -1);
        GArray *values = g_array_new(TRUE, TRUE, sizeof(GEnumValue));
        for (int i = 0; words[i]; i++) {
            /* A second spelling follows a slash, and serves as the value's name, which pipelines may use too. */
            g_auto(GStrv) spellings = g_strsplit(words[i], "/", 2);
            const char *nick = g_intern_string(spellings[0]);
            GEnumValue value = {i, spellings[1] ? g_intern_string(spellings[1]) : nick, nick};
            g_array_append_val(values, value);
        }
        type = g_enum_register_static(name->str, (void *)g_array_free(values, FALSE)); /* the type keeps them */
    }
    G_UNLOCK(types);
    return type;
}

double gst_nvt_value_number(const GValue *value)
{
    if (G_VALUE_HOLDS_ENUM(value))
        return g_value_get_enum(value);
    if (G_VALUE_HOLDS_BOOLEAN(value))
        return g_value_get_boolean(value);
    GValue number = G_VALUE_INIT;
    g_value_transform(value, g_value_init(&number, G_TYPE_DOUBLE));
    return g_value_get_double(&number);
}
