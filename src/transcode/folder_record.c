#include "transcode/folder_record.h"

#include "core/error.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <libavutil/error.h>
#include <libavutil/mem.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADING "nvtranscode-folder-record "
/* Closes each entry, so that one that a full disk cut short is not taken for whole. */
#define END_MARK "."

enum { FIELDS = 7 };

struct nvt_folder_record {
    char *path;
    pthread_mutex_t lock; /* for what follows */
    void *entries;        /* tsearch()'s tree, by name */
    off_t read_up_to;
    long format;
};

char *nvt_folder_entry_print(const nvt_folder_entry *e)
{
    const char *fields[FIELDS] = {e->name, e->input, e->output, e->range, e->options, e->losses, e->partial};
    AVBPrint line;
    av_bprint_init(&line, 0, AV_BPRINT_SIZE_UNLIMITED);
    for (int i = 0; i < FIELDS; i++) {
        for (const unsigned char *at = (const unsigned char *)fields[i]; *at; at++)
            av_bprintf(&line, *at < ' ' || *at == '%' ? "%%%02x" : "%c", *at);
        av_bprintf(&line, "\t");
    }
    av_bprintf(&line, END_MARK "\n");
    char *text = av_bprint_is_complete(&line) ? av_strdup(line.str) : NULL;
    av_bprint_finalize(&line, NULL);
    return text;
}

static const char *unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        bool escaped = *from == '%' && av_isxdigit(from[1]) && av_isxdigit(from[2]);
        *to++ = escaped ? (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16) : *from;
        from += escaped ? 2 : 0;
    }
    *to = '\0';
    return text;
}

nvt_folder_entry *nvt_folder_entry_parse(const char *line)
{
    size_t size = strlen(line) + 1;
    nvt_folder_entry *e = malloc(sizeof *e + size);
    if (!e)
        return NULL;
    char *rest = memcpy(e + 1, line, size);
    const char **fields[FIELDS] = {&e->name, &e->input, &e->output, &e->range, &e->options, &e->losses, &e->partial};
    for (int i = 0; i < FIELDS && rest; i++)
        *fields[i] = unescape(strsep(&rest, "\t"));
    if (rest && av_strstart(rest, END_MARK, NULL))
        return e;
    free(e);
    return NULL;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const nvt_folder_entry *)a)->name, ((const nvt_folder_entry *)b)->name);
}

static void take_line(nvt_folder_record *record, const char *line)
{
    const char *number;
    if (!strchr(line, '\t') && av_strstart(line, HEADING, &number))
        record->format = strtol(number, NULL, 10);
    nvt_folder_entry *entry = nvt_folder_entry_parse(line);
    nvt_folder_entry **node = entry ? tsearch(entry, &record->entries, by_name) : NULL;
    if (!node) {
        free(entry);
    } else if (*node != entry) {
        free(*node);
        *node = entry;
    }
}

/* Other runs may have added lines since the last call. */
static int read_new_lines(nvt_folder_record *record)
{
    struct stat about;
    if (stat(record->path, &about) != 0)
        return errno == ENOENT ? 0 : AVERROR(errno);
    if (!S_ISREG(about.st_mode))
        return AVERROR(EINVAL);
    FILE *file = fopen(record->path, "re");
    if (!file)
        return AVERROR(errno);
    char *line = NULL;
    size_t room = 0;
    fseeko(file, record->read_up_to, SEEK_SET);
    for (ssize_t length; (length = getline(&line, &room, file)) > 0 && line[length - 1] == '\n';) {
        take_line(record, line);
        record->read_up_to += length;
    }
    int code = ferror(file) ? AVERROR(EIO) : 0;
    free(line);
    fclose(file);
    return code;
}

nvt_status nvt_folder_record_open(const char *folder, nvt_folder_record **record, nvt_error *err)
{
    nvt_folder_record *r = *record = calloc(1, sizeof *r);
    if (!r)
        return nvt_no_memory(err);
    pthread_mutex_init(&r->lock, NULL);
    r->path = av_append_path_component(folder, NVT_FOLDER_RECORD_NAME);
    int code = r->path ? read_new_lines(r) : 0;
    nvt_status status = r->path ? NVT_OK : nvt_no_memory(err);
    if (code < 0)
        status = nvt_fail(err, NVT_ERR_OUTPUT, "cannot read %s: %s; remove it, or use another output folder", r->path,
                          av_err2str(code));
    else if (r->format > NVT_FOLDER_RECORD_FORMAT)
        status = nvt_fail(err, NVT_ERR_OUTPUT, "%s has format %ld, and this release reads up to %d; update nvtranscode",
                          r->path, r->format, NVT_FOLDER_RECORD_FORMAT);
    if (status != NVT_OK)
        nvt_folder_record_close(record);
    return status;
}

nvt_folder_entry *nvt_folder_record_find(nvt_folder_record *record, const char *name)
{
    pthread_mutex_lock(&record->lock);
    read_new_lines(record);
    nvt_folder_entry **node = tfind(&(nvt_folder_entry){.name = name}, &record->entries, by_name);
    char *line = node ? nvt_folder_entry_print(*node) : NULL;
    pthread_mutex_unlock(&record->lock);
    nvt_folder_entry *copy = line ? nvt_folder_entry_parse(line) : NULL;
    av_free(line);
    return copy;
}

/* In one write, so that the lines of two runs do not mix. */
static int append(int fd, const char *line)
{
    struct stat about;
    char last = '\n';
    if (fstat(fd, &about) != 0 || (about.st_size > 0 && pread(fd, &last, 1, about.st_size - 1) < 0))
        return AVERROR(errno);
    char *text = about.st_size == 0 ? av_asprintf(HEADING "%d\n%s", NVT_FOLDER_RECORD_FORMAT, line)
                                    : av_asprintf("%s%s", last == '\n' ? "" : "\n", line);
    if (!text)
        return AVERROR(ENOMEM);
    ssize_t size = (ssize_t)strlen(text), put = TEMP_FAILURE_RETRY(write(fd, text, (size_t)size));
    int code = put == size ? 0 : AVERROR(put < 0 ? errno : ENOSPC);
    av_free(text);
    return code;
}

int nvt_folder_record_add(nvt_folder_record *record, const nvt_folder_entry *entry)
{
    int fd = open(record->path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, DEFFILEMODE);
    if (fd < 0)
        return AVERROR(errno);
    char *line = nvt_folder_entry_print(entry);
    pthread_mutex_lock(&record->lock);
    int code = line ? append(fd, line) : AVERROR(ENOMEM);
    pthread_mutex_unlock(&record->lock);
    if (code == 0 && fdatasync(fd) != 0 && errno != EINVAL)
        code = AVERROR(errno);
    av_free(line);
    close(fd);
    return code;
}

void nvt_folder_record_close(nvt_folder_record **record)
{
    nvt_folder_record *r = *record;
    if (!r)
        return;
    tdestroy(r->entries, free);
    pthread_mutex_destroy(&r->lock);
    av_free(r->path);
    free(r);
    *record = NULL;
}
