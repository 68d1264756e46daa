/** @file
 *  Which tracks a job is to have, and what to do to their sound and tags. */
#ifndef NVT_TRANSCODE_COMMON_TRACK_SPEC_H
#define NVT_TRANSCODE_COMMON_TRACK_SPEC_H

#include "core/settings.h"
#include "transcode/common/language.h"

/** Of audio, and as many of subtitles. */
#define NVT_MAX_ADDED_FILES 64

typedef enum nvt_choice_mode { NVT_CHOOSE_ALL, NVT_CHOOSE_NONE, NVT_CHOOSE_DEFAULT, NVT_CHOOSE_LIST } nvt_choice_mode;

typedef struct nvt_track_choice {
    const char *option; /* its name */
    nvt_choice_mode mode;
    const char *list;
} nvt_track_choice;

typedef struct nvt_track_spec {
    nvt_track_choice audio, subtitles;
    const char *filter; /* a chain of libavfilter's, or NULL */
    int channels;       /* the most that a track keeps; 0 for no limit */
    double loudness;    /* LUFS; 0 leaves it alone */
    bool lenient;       /* a chosen track may be missing, as it will be from some files of a folder */
} nvt_track_spec;

typedef struct nvt_track_name {
    int number;                       /* from 1 within its kind; 0 if it is named by language */
    char language[NVT_LANGUAGE_SIZE]; /* as RFC 5646 has it; empty for none */
    const char *text;                 /* as the user wrote it */
    int length;
} nvt_track_name;

nvt_status nvt_track_spec_parse(const nvt_settings *settings, nvt_track_spec *spec, nvt_error *err);

/** Takes the next entry off a choice's list; false at its end, or at one that is malformed. */
bool nvt_track_list_next(const char **list, nvt_track_name *name);

/** The FILE of a value that is FILE or LANG=FILE. @p language is left empty without one. */
const char *nvt_added_file_path(const char *value, char language[NVT_LANGUAGE_SIZE]);

#endif
