/** @file
 *  Languages as containers state them, and as the web does. */
#ifndef NVT_TRANSCODE_COMMON_LANGUAGE_H
#define NVT_TRANSCODE_COMMON_LANGUAGE_H

#include <stdbool.h>

#define NVT_LANGUAGE_SIZE 36

/** Gives the tag of RFC 5646: "de" for "ger", "deu" and "DE". False, and "", if it is NULL, unknown or malformed. */
bool nvt_language_tag(const char *language, char tag[NVT_LANGUAGE_SIZE]);

/** Whether a tag's language has a code of two letters, which tells it from any other short word. */
bool nvt_language_is_common(const char *tag);

/** Turns a tag into the code of ISO 639-2 that containers store: "de-AT" into "deu", or if @p bibliographic "ger". */
void nvt_language_code(char tag[NVT_LANGUAGE_SIZE], bool bibliographic);

#endif
