/** @file
 *  Languages as containers state them, and as the web does. */
#ifndef NVT_TRANSCODE_COMMON_LANGUAGE_H
#define NVT_TRANSCODE_COMMON_LANGUAGE_H

#include <stdbool.h>

#define NVT_LANGUAGE_SIZE 36

/** Gives the tag of RFC 5646: "de" for "ger", "deu" and "DE". False, and "", if it is NULL, unknown or malformed. */
bool nvt_language_tag(const char *language, char tag[NVT_LANGUAGE_SIZE]);

#endif
