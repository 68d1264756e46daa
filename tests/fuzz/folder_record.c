/* A line of an output folder's record: what parses is printed as one line, and reads back the same. */
#include "fuzz.h"

#include "transcode/folder_record.h"

#include <libavutil/mem.h>

static void round_trip(const nvt_folder_entry *entry)
{
    char *line = nvt_folder_entry_print(entry);
    CHECK(line && strchr(line, '\n') == line + strlen(line) - 1);
    nvt_folder_entry *back = nvt_folder_entry_parse(line);
    CHECK(back && !strcmp(back->name, entry->name) && !strcmp(back->options, entry->options) &&
          !strcmp(back->partial, entry->partial));
    free(back);
    av_free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    nvt_folder_entry *entry = nvt_folder_entry_parse(text);
    if (entry)
        round_trip(entry);
    round_trip(&(nvt_folder_entry){text, text, text, text, text, text, text});
    free(entry);
    free(text);
    return 0;
}
