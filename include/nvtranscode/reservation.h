/** @file
 *  NVENC sessions held for a program that opens them itself, such as FFmpeg. Since 0.2.0.
 *  Threading: any thread. */
#ifndef NVTRANSCODE_RESERVATION_H
#define NVTRANSCODE_RESERVATION_H

#include <nvtranscode/config.h>

typedef struct nvt_reservation {
    int gpu; /**< CUDA's index in this process. */
    /** NAME=VALUE words, then NULL, for the program's environment. They show it this GPU alone, and let it use these
     *  sessions if it links this library. */
    const char *const *environment;
} nvt_reservation;

/** Takes sessions on one GPU, in the machine's queue and by load, without opening them. They are this process's until
 *  it ends or releases them, also after exec(), which leaves one descriptor open that the program must not close.
 *  @param config its "codec", "gpu", "when-full" (fail or wait) and "wait-timeout" count.
 *  @param program the name that nvt_machine_read() shows.
 *  @return NVT_ERR_SESSION_LIMIT when full; NVT_ERR_INVALID; or why no GPU has NVENC for that codec. */
NVT_API nvt_status nvt_reservation_take(const nvt_config *config, int sessions, const char *program,
                                        const nvt_reservation **reservation, nvt_error *err);

/** Gives the sessions back and sets the pointer to NULL. */
NVT_API void nvt_reservation_release(const nvt_reservation **reservation);

#endif
