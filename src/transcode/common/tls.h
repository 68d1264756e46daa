/** @file
 *  Checks who is at the other end of a connection, as far as the linked FFmpeg can. */
#ifndef NVT_TRANSCODE_COMMON_TLS_H
#define NVT_TRANSCODE_COMMON_TLS_H

#include "core/settings.h"

#include <libavformat/avformat.h>

/** Beside FFmpeg's codes, none of which tells a refused certificate from other failures. */
#define NVT_AVERROR_CERTIFICATE FFERRTAG('C', 'E', 'R', 'T')

/** Refuses a "tls-ca" that holds no certificate, which FFmpeg would pass over. */
nvt_status nvt_tls_check_settings(const nvt_settings *settings, nvt_error *err);

/** Adds to the options of any protocol or format that may come to use TLS, if only by a redirect. */
void nvt_tls_set_options(const char *scheme, const nvt_settings *settings, AVDictionary **options);

/** Warns, and returns true, if a check is wanted for this URL and FFmpeg cannot make all of it. */
bool nvt_tls_warn(const char *url, const nvt_settings *settings);

/** After a connection failed with @p code: NVT_AVERROR_CERTIFICATE if that was the cause, else @p code. It finds out by
 *  further handshakes, which send nothing of the URL but its host. */
int nvt_tls_diagnose(const char *url, int code, const nvt_settings *settings, const AVIOInterruptCB *callback);

/** What to add to a message about a failure that was, or may have been, a certificate's; else "". */
const char *nvt_tls_remedy(const char *url, int code, const nvt_settings *settings);

#endif
