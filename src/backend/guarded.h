/** @file
 *  A GPU back end's open and close as guarded calls (driver/guard.h). With no GPU they are plain calls. */
#ifndef NVT_BACKEND_GUARDED_H
#define NVT_BACKEND_GUARDED_H

#include "backend/backend.h"

nvt_status nvt_guarded_open(const nvt_backend *backend, const nvt_card *card, nvt_context *context,
                            nvt_settings *settings, nvt_session **session, nvt_error *err);

/** @p context is the one that the session was opened in. */
void nvt_guarded_close(nvt_session *session, const nvt_context *context);

#endif
