/* The name of an input or output, which is taken apart and never opened: a password in it is never shown. */
#include "fuzz.h"

#include "transcode/common/network.h"
#include "transcode/common/url.h"

#define PASSWORD "\177sesame"

static void take_apart(const char *name)
{
    const char *extension = nvt_url_extension(name);
    CHECK(extension >= name && extension <= name + strlen(name) && !strchr(extension, '/'));
    char *shown = nvt_url_redact(name);
    bool url = nvt_url_kind_of(name) == NVT_URL_NETWORK;
    CHECK(shown && (url || strcmp(shown, name) == 0));
    free(shown);
    nvt_url_guard(name, true);
    nvt_url_guard(name, false);
    for (int writing = 0; url && writing < 2; writing++) {
        const nvt_scheme *scheme;
        nvt_error err = {0};
        if (fuzz_ok(nvt_scheme_find(name, writing, &scheme, &err), &err))
            CHECK(strncmp(name, scheme->name, strlen(scheme->name)) == 0 && !strstr(scheme->protocols, "file"));
    }
}

/* The text becomes the end of a password, and then what follows one. */
static void hide_password(const char *text)
{
    for (int after = 0; after < 2; after++) {
        char *url;
        CHECK(asprintf(&url, "rtsp://user:" PASSWORD "%s@camera%s", after ? "" : text, after ? text : "/main") > 0);
        char *shown = nvt_url_redact(url);
        CHECK(shown && !strstr(shown, PASSWORD));
        free(shown);
        free(url);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    take_apart(text);
    if (!strstr(text, PASSWORD))
        hide_password(text);
    free(text);
    return 0;
}
